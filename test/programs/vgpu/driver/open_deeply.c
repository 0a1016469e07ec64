// Opens the library that its argument names with RTLD_DEEPBIND, and calls it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* library = argc > 1 ? dlopen(argv[1], RTLD_LAZY | RTLD_DEEPBIND) : NULL;
  if (!library) return 1;
  printf("%d\n", ((int (*)(int))dlsym(library, "tripleOnGpu"))(14));
  return 0;
}
