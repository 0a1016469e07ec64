#pragma once

#include <cstdlib>
#include <memory>

namespace hipx {

struct FreeMalloced {
  void operator()(void* memory) const { std::free(memory); }
};

// Owns what malloc or calloc gave.
template <class T>
using Malloced = std::unique_ptr<T, FreeMalloced>;

}  // namespace hipx
