#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <map>
#include <string>

#include "../session/cases.h"

extern "C" {
void roctxMarkA(const char* message);
int roctxRangePushA(const char* message);
int roctxRangePop();
uint64_t roctxRangeStartA(const char* message);
void roctxRangeStop(uint64_t id);
}

// Runs the case that the first argument names, with the second as a number.
inline int runNamedCase(int argc, char** argv, const std::map<std::string, void (*)(int)>& cases) {
  CHECK(argc > 1 && cases.count(argv[1]) == 1);
  cases.at(argv[1])(argc > 2 ? numberOf(argv[2]) : 0);
  return 0;
}
