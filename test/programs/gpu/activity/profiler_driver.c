// Preloaded before the virtual GPU, this answers the profiler ioctl as the driver in Linux does, and prints
// each request. LOCK_ERROR and LIMITER_ERROR are the numbers of the errors to give, and PROFILER_VERSION 0
// lacks the ioctl.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

static int setting(const char* name) { return getenv(name) ? (int)strtol(getenv(name), NULL, 10) : 0; }

static int answer(uint32_t* words) {
  if (setting("PROFILER_VERSION") == 0) return EINVAL;
  switch (words[0]) {
    case 0:
      fprintf(stderr, "driver: lock=%u count=%u\n", words[2], words[3]);
      return words[1] == 0 ? EINVAL : words[2] ? setting("LOCK_ERROR") : 0;
    case 2: words[1] = setting("PROFILER_VERSION"); return 0;
    case 3:
      fprintf(stderr, "driver: limit=%u\n", words[2]);
      return words[1] == 0 ? EINVAL : setting("LIMITER_ERROR");
    default: return EINVAL;
  }
}

int ioctl(int fd, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  uint32_t* words = va_arg(rest, uint32_t*);
  va_end(rest);
  const unsigned number = _IOC_TYPE(request) == 'K' ? _IOC_NR(request) : 0;
  if (number == 0x28 || number == 0x86) {
    errno = number == 0x28 ? answer(words) : EINVAL;
    return errno == 0 ? 0 : -1;
  }
  const int result = ((int (*)(int, unsigned long, ...))dlsym(RTLD_NEXT, "ioctl"))(fd, request, words);
  // Only hipx is told of the newer version: ROCr would expect more of it than the virtual driver has.
  Dl_info caller;
  if (number == 1 && dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libhipx_sdk"))
    words[1] = 23;
  return result;
}
