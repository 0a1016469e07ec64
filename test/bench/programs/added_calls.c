// added_calls COUNT: calls a function of an added library.
#include <stdlib.h>

#include "../../programs/added/abacus.h"

__attribute__((noinline)) void callLoop(int count) {
  int quotient = 0;
  for (int i = 0; i < count; i++) abacus_divide(i, 3, &quotient);
}

int main(int argc, char** argv) {
  int quotient = 0;
  abacus_divide(1, 1, &quotient);
  callLoop(argc > 1 ? atoi(argv[1]) : 0);
  return 0;
}
