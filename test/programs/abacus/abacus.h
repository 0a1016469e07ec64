// A library that has nothing to do with GPUs.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { ABACUS_OK, ABACUS_BY_ZERO } abacus_status;

abacus_status abacus_divide(int dividend, int divisor, int* quotient);

#ifdef __cplusplus
}
#endif
