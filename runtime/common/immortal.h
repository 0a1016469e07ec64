#pragma once

namespace hipx {

// The one `T`, made on first use and never destroyed: calls arrive before this library's constructors have
// run, and after its destructors.
template <class T>
T& immortal() {
  static T* const instance = new T();
  return *instance;
}

}  // namespace hipx
