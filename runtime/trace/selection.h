// What to trace. sdk/ts/formats/trace/selection.ts reads the same patterns.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace hipx::trace {

constexpr const char* kDefaultSelection = "@hip,@marker,@added,@gpu,@memory";

struct Selection {
  std::vector<size_t> functions;
  bool kernels = false;
  bool copies = false;
  bool fills = false;
  bool allocations = false;

  bool hasDeviceWork() const { return kernels || copies || fills; }
};

// Names, globs and @groups with commas between them. One that starts with "!" takes away from those before
// it, or from the default if it comes first. Nothing, with the reason in hipx_error, if one matches nothing.
std::optional<Selection> parseSelection(std::string_view patterns);

}  // namespace hipx::trace
