// Calls each function of the library, and prints what it gets.
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abacus.h"

int oldVersion(int base);
__asm__(".symver oldVersion, abacus_version@ABACUS_1");

static int half(int value) {
  int quotient = 0;
  abacus_divide(value * 2, 4, &quotient);
  return quotient;
}

static void print(const char* format, ...) {
  char text[32];
  va_list values;
  va_start(values, format);
  abacus_vformat(text, format, values);
  va_end(values);
  puts(text);
}

int main(int argc, char** argv) {
  int quotient = 0;
  abacus_divide(12, 3, &quotient);
  if (argc > 1 && argv[1][0] == 'f' && fork() != 0) return wait(NULL) < 0;
  printf("%d %d\n", quotient, abacus_divide(1, 0, &quotient));
  abacus made = NULL;
  abacus_open(&made, "mine");
  const abacus_point moved = abacus_move((abacus_point){1, 2, 9}, 0.5);
  printf("%g %g %d\n", moved.x, moved.y, moved.tag);
  printf("%g\n", abacus_total((struct abacus_ledger){{0, 0, 0, 0, 0, 5}, 0.25L, {{'a'}, {'b'}}}));
  const int values[] = {1, 2, 3};
  const int sum = abacus_sum(values, 3);
  printf("%d %d\n", sum, abacus_sum(values, 0));
  printf("%d\n", abacus_checksum("secret", 2));
  printf("%d\n", abacus_repeat(8, half));
  printf("%d\n", abacus_doubler()(21));
  print("%d %.1f", 7, 1.5);
  printf("%d %d\n", abacus_version(), oldVersion(40));
  printf("%d\n", abacus_fastest(4));
  char text[32];
  abacus_format(text, "%d %.1Lf", 8, abacus_precise(3));
  puts(text);
  printf("%d\n", abacus_is_default(abacus_renamed));
  printf("%d\n", abacus_unprototyped(1, 2.0, 4, 8, 16, 32, 64, 128));
  printf("%d %d\n", abacus_renamed(1), abacus_windows(1, 2));
  return 0;
}
