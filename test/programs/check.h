// How a test program in C, C++ or HIP says that something is wrong. It then ends with status 99.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : failAt(__FILE__, __LINE__, #condition, 0))

// For calls of HIP, HSA and their libraries, which all answer 0 for success.
#define OK(call) checkStatusAt(__FILE__, __LINE__, #call, (int)(call))

__attribute__((noreturn)) static inline void failAt(const char* file, int line, const char* what,
                                                    int status) {
  fprintf(stderr, status != 0 ? "%s:%d: %s gave %#x\n" : "%s:%d: not so: %s\n", file, line, what, status);
  fflush(stdout);
  _Exit(99);
}

static inline void checkStatusAt(const char* file, int line, const char* call, int status) {
  if (status != 0) failAt(file, line, call, status);
}
