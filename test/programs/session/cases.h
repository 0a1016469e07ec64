// For test programs that hold many cases, chosen by argv[1].
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../check.h"

// NOLINTBEGIN(modernize-use-nullptr): C programs include this too

struct Case {
  const char* name;
  int (*run)(char** arguments);
};

static inline int runCase(const struct Case* cases, size_t count, char** argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (size_t i = 0; i < count; i++) {
    if (argv[1] != NULL && strcmp(argv[1], cases[i].name) == 0) return cases[i].run(argv + 2);
  }
  fprintf(stderr, "no such case\n");
  return 98;
}

#define RUN_CASE(cases, argv) runCase(cases, sizeof(cases) / sizeof *(cases), argv)

static inline int numberOf(const char* text) { return (int)strtol(text, NULL, 10); }

// NOLINTEND(modernize-use-nullptr)
