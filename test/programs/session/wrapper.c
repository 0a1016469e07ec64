// Someone else's LD_PRELOAD wrapper.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int hipMalloc(void** memory, size_t size) {
  puts("wrapper: hipMalloc");
  return ((int (*)(void**, size_t))dlsym(RTLD_NEXT, "hipMalloc"))(memory, size);
}
