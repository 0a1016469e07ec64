// A program of named cases. The one in argv[1] runs, and "ok" is printed if all its checks hold.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#define CHECK(condition)                                              \
  do {                                                                \
    if (!(condition)) {                                               \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
      fflush(stdout);                                                 \
      _Exit(1);                                                       \
    }                                                                 \
  } while (0)

// For calls of HIP and HSA, which both answer 0 for success.
#define OK(call)                                                                  \
  do {                                                                            \
    if (int status = (call)) {                                                    \
      fprintf(stderr, "%s:%d: %s gave %#x\n", __FILE__, __LINE__, #call, status); \
      fflush(stdout);                                                             \
      _Exit(1);                                                                   \
    }                                                                             \
  } while (0)

inline int runCase(int argc, char** argv, const std::map<std::string, void (*)()>& cases) {
  CHECK(argc > 1 && cases.count(argv[1]));
  cases.at(argv[1])();
  puts("ok");
  return 0;
}
