#pragma once

namespace hipx::attach {

// dlmopen loads libraries where hipx can neither list nor patch them. Calls `found(path)` for each mapped
// file whose name starts with `namePrefix` and that is not in this namespace.
void findInOtherNamespaces(const char* namePrefix, void (*found)(const char* path));

}  // namespace hipx::attach
