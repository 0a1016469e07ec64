// Takes the environment's locale, and prints HIPX_HOOK_TIMEOUT as the runtime reads it.
#include <cstdio>

#include "common/hook_time_limit.h"
#include "common/text.cpp"

int main() {
  std::setlocale(LC_NUMERIC, "");
  std::printf("%g\n", hipx::hookTimeLimitSeconds());
}
