// Prints what a process inherits, and could notice a change of.
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static inline void printHex(FILE* out, const char* text) {
  for (; *text != 0; text++) fprintf(out, *text > ' ' && *text < 127 ? "%c" : "\\x%02hhx", *text);
  fputc('\n', out);
}

static inline void printProcessState(FILE* out) {
  for (char** entry = environ; *entry != NULL; entry++) {
    fputs("variable ", out);
    printHex(out, *entry);
  }
  for (int descriptor = 0; descriptor < 300; descriptor++) {
    const int flags = fcntl(descriptor, F_GETFL);
    if (flags >= 0) fprintf(out, "descriptor %d flags %o\n", descriptor, flags);
  }
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0) continue;
    if (action.sa_handler != SIG_DFL)
      fprintf(out, "signal %d %s\n", number, action.sa_handler == SIG_IGN ? "ignored" : "caught");
    if (sigismember(&blocked, number)) fprintf(out, "signal %d blocked\n", number);
  }
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  fprintf(out, "open files %lu\n", limit.rlim_cur);
}
