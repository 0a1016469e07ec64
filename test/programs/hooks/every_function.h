// What the generated program that calls every wrapped function is made of. For each function it prints
// the values that a C++ hook saw, those that a stand-in received, and the result that came back.
#pragma once

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstring>
#include <hipx/hipx.hpp>
#include <initializer_list>

enum Kind { Integer, Flag, Real, Text, Address };

// One scalar among the arguments, or in the result, where the compiler has it.
struct Leaf {
  size_t offset;
  size_t size;
  Kind kind;
  uint64_t value;
};
#define LEAF(Type, path, kind, value) \
  {offsetof(Type, path), sizeof(static_cast<Type*>(nullptr)->path), kind, value}

using Leaves = std::initializer_list<Leaf>;

inline const char* symbol;
inline Leaves argumentLeaves;
inline Leaves resultLeaves;

// Text stands for its length.
inline uint64_t load(const void* values, const Leaf& leaf) {
  const char* at = static_cast<const char*>(values) + leaf.offset;
  if (leaf.kind == Text) return strlen(*reinterpret_cast<const char* const*>(at));
  if (leaf.kind == Real && leaf.size == sizeof(float)) return *reinterpret_cast<const float*>(at);
  if (leaf.kind == Real) return *reinterpret_cast<const double*>(at);
  uint64_t value = 0;
  memcpy(&value, at, leaf.size);
  return value;
}

inline void store(void* values, const Leaf& leaf, uint64_t value) {
  char* at = static_cast<char*>(values) + leaf.offset;
  if (leaf.kind == Text) value = reinterpret_cast<uintptr_t>(memset(calloc(1, value + 1), 'x', value));
  if (leaf.kind != Real) {
    memcpy(at, &value, leaf.size);
  } else if (leaf.size == sizeof(float)) {
    *reinterpret_cast<float*>(at) = value;
  } else {
    *reinterpret_cast<double*>(at) = value;
  }
}

inline void fill(void* values, Leaves leaves) {
  for (const Leaf& leaf : leaves) store(values, leaf, leaf.value);
}

inline void print(const char* stage, const void* values, Leaves leaves) {
  printf("%s %s", symbol, stage);
  for (const Leaf& leaf : leaves) printf(" %lu", load(values, leaf));
  puts("");
}

inline void printAndChange(const char* stage, void* values, Leaves leaves) {
  print(stage, values, leaves);
  for (const Leaf& leaf : leaves) {
    const uint64_t value = load(values, leaf);
    store(values, leaf, leaf.kind == Flag ? value ^ 1 : value + (leaf.kind == Address ? 8 : 1));
  }
}

template <class T>
struct Box {
  T result;
};

// Not lambdas, since one type for all functions compiles faster.
struct ChangeArguments {
  template <class Args>
  void operator()(Args& args) const {
    printAndChange("cpp", &args, argumentLeaves);
  }
};

struct ChangeResult {
  template <class Args, class Call>
  void operator()(Args&, Call& call) const {
    printAndChange("cpp-result", &call.result, resultLeaves);
  }
};

template <class Api, class Result, class... Parameters>
Result standIn(Parameters... parameters) {
  const typename Api::Args args{parameters...};
  print("received", &args, argumentLeaves);
  if constexpr (!std::is_void_v<Result>) {
    Result result{};
    fill(&result, resultLeaves);
    return result;
  }
}

// `call` passes the arguments one by one, and keeps the result.
template <class Api>
void check(const char* name, Leaves arguments, Leaves result,
           void (*call)(typename Api::Function*, typename Api::Args&, void* result)) {
  symbol = name;
  argumentLeaves = arguments;
  resultLeaves = result;
  typename Api::Args args{};
  uint64_t returned[4];
  fill(&args, arguments);
  const hipx::Handle replacement = hipx::replace<Api>(standIn<Api>);
  const hipx::Handle hook = hipx::onEnter<Api>(ChangeArguments());
  call(reinterpret_cast<typename Api::Function*>(dlsym(RTLD_DEFAULT, name)), args, returned);
  hook.remove();
  replacement.remove();
  print("returned", returned, result);
}

// hipx's own tracking follows some pointers, so all lead into zeroes.
inline bool mapZeroes(uintptr_t start, size_t size) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  return mmap(reinterpret_cast<void*>(start), size, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED;
}
