#include <stdio.h>

#include "abacus.h"

int main(void) {
  int quotient = 0;
  abacus_divide(12, 3, &quotient);
  printf("%d\n", quotient);
  return abacus_divide(1, 0, &quotient) == ABACUS_BY_ZERO ? 0 : 1;
}
