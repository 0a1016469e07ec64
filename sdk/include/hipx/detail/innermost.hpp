#pragma once

#include <type_traits>

namespace hipx {
inline namespace v1 {
namespace detail {

// The type that a field is made of, beneath any array or pointer: how an unnamed struct is named.
template <class T>
using Innermost = std::remove_cv_t<std::remove_pointer_t<std::remove_all_extents_t<T>>>;

}  // namespace detail
}  // namespace v1
}  // namespace hipx
