/* A library that has nothing to do with GPUs. Its header says nothing of C++, and has most things that one
 * can. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define ABACUS_RODS 13
enum { ABACUS_BEADS = 7 };

typedef enum { ABACUS_OK, ABACUS_BY_ZERO, ABACUS_ROUNDED } abacus_status;
typedef enum abacus_wood { ABACUS_OAK = 3, ABACUS_TEAK } abacus_wood;
typedef struct abacus_frame* abacus;

typedef struct {
  float x, y;
  int tag;
} abacus_point;

struct abacus_ledger {
  double entries[6];
  long double total;
  struct {
    char initial;
  } owners[2];
};

/** Divides, and rounds towards zero. */
abacus_status abacus_divide(int dividend, int divisor, int* quotient);
abacus_status abacus_open(abacus* made, const char* label);
abacus_point abacus_move(abacus_point point, double by);
double abacus_total(struct abacus_ledger ledger);
int abacus_sum(const int* values, int count);
int abacus_checksum(const char* text, size_t length);
/* It calls `each`, and also abacus_sum. */
int abacus_repeat(int times, int (*each)(int));
int (*abacus_doubler(void))(int);
int abacus_vformat(char* out, const char* format, va_list values);
int abacus_version();
/* The loader chooses its code. */
int abacus_fastest(int value);

int abacus_format(char* out, const char* format, ...);
long double abacus_precise(long double value);
struct abacus_ledger abacus_blank(void);
int abacus_declared_only(void);

int abacus_is_default(int (*function)(int));
int abacus_unprototyped();
int abacus_renamed_v2(int value);
#define abacus_renamed abacus_renamed_v2
__attribute__((ms_abi)) int abacus_windows(int tens, int ones);
