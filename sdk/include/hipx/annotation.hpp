#pragma once

#include <string>

#include "abi/annotations.h"

namespace hipx {
inline namespace v1 {

/// Names the device work that this thread launches while it lives. Nested ones read "outer::inner".
class Annotation {
 public:
  explicit Annotation(const char* text) { hipx_push_annotation(text); }
  explicit Annotation(const std::string& text) : Annotation(text.c_str()) {}
  ~Annotation() { hipx_pop_annotation(); }
  Annotation(const Annotation&) = delete;
  Annotation& operator=(const Annotation&) = delete;

  /// This thread's open annotations, or "".
  static const char* current() {
    const char* text = hipx_current_annotation();
    return text != nullptr ? text : "";
  }
};

}  // namespace v1
}  // namespace hipx
