#include "abacus.h"

abacus_status abacus_divide(int dividend, int divisor, int* quotient) {
  if (divisor == 0) return ABACUS_BY_ZERO;
  *quotient = dividend / divisor;
  return ABACUS_OK;
}
