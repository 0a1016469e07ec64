// A program of named cases. The one in argv[1] runs, and "ok" is printed if all its checks hold.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include "../../check.h"

inline int runCase(int argc, char** argv, const std::map<std::string, void (*)()>& cases) {
  CHECK(argc > 1 && cases.count(argv[1]));
  cases.at(argv[1])();
  puts("ok");
  return 0;
}
