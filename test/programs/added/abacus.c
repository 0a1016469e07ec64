#include "abacus.h"

#include <stdio.h>

abacus_status abacus_divide(int dividend, int divisor, int* quotient) {
  if (divisor == 0) return ABACUS_BY_ZERO;
  *quotient = dividend / divisor;
  return dividend % divisor == 0 ? ABACUS_OK : ABACUS_ROUNDED;
}

abacus_status abacus_open(abacus* made, const char* label) {
  *made = (abacus)0x1000;
  return *label != 0 ? ABACUS_OK : ABACUS_BY_ZERO;
}

abacus_point abacus_move(abacus_point point, double by) {
  return (abacus_point){point.x + (float)by, point.y - (float)by, point.tag};
}

double abacus_total(struct abacus_ledger ledger) { return ledger.entries[5] + (double)ledger.total; }

int abacus_sum(const int* values, int count) {
  int sum = count > 0 ? 0 : -1;
  for (int i = 0; i < count; i++) sum += values[i];
  return sum;
}

int abacus_checksum(const char* text, size_t length) { return text[0] + (int)length; }

int abacus_repeat(int times, int (*each)(int)) {
  int results[2] = {each(times), each(times + 1)};
  return abacus_sum(results, 2);
}

static int twice(int value) { return 2 * value; }
int (*abacus_doubler(void))(int) { return twice; }

int abacus_vformat(char* out, const char* format, va_list values) {
  return vsnprintf(out, 32, format, values);
}

int abacus_format(char* out, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int length = vsnprintf(out, 32, format, values);
  va_end(values);
  return length;
}

__attribute__((symver("abacus_version@ABACUS_1"))) int oldVersion(int base) { return base + 1; }
__attribute__((symver("abacus_version@@ABACUS_2"))) int newVersion(void) { return 2; }

static int (*chooseFastest(void))(int) { return twice; }
int abacus_fastest(int value) __attribute__((ifunc("chooseFastest")));

long double abacus_precise(long double value) { return value / 2; }
struct abacus_ledger abacus_blank(void) { return (struct abacus_ledger){0}; }
int abacus_is_default(int (*function)(int)) { return function == abacus_renamed; }
int abacus_unprototyped(int a, double b, int c, int d, int e, int f, int g, int h) {
  return a + (int)b + c + d + e + f + g + h;
}
int abacus_renamed(int value) { return value + 1; }
__attribute__((ms_abi)) int abacus_windows(int tens, int ones) { return 10 * tens + ones; }
int abacus_undeclared(void) { return 0; }
