// Puts functions of hipx's in front of libc's. It exports none of them, so other libraries that wrap the same
// functions keep their places.
#pragma once

#include <initializer_list>

namespace hipx::attach {

struct Diversion {
  const char* name;
  void* replacement;
  void** real;  // set before the replacement can be called
};

template <class Function>
Diversion diversion(const char* name, Function* replacement, Function*& real) {
  return {name, reinterpret_cast<void*>(replacement), reinterpret_cast<void**>(&real)};
}

// Call it once for each function, and only under the loader's lock or before the program starts.
void divertLibc(std::initializer_list<Diversion> diversions);

// Has hipx start its threads by libc's own pthread_create. A wrapper of that may need a lock which the
// calling thread holds, or which another holds while it waits for the loader.
void bypassThreadWrappers();

}  // namespace hipx::attach
