// A program that is linked with the kernel library, HIP and HSA.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <glob.h>
#include <hip/hip_runtime_api.h>
#include <hsa/hsa.h>
#include <sys/stat.h>

#include "cases.h"

int runKernel(void);
void runKernelsThatMeet(int rounds);
void keepMemoryToTheEnd(void);

// An address in data, which the loader fills in before anything runs.
static hipError_t (*volatile getDevice)(int*) = hipGetDevice;

static int plain(char** arguments) {
  (void)arguments;
  CHECK(runKernel() == 42);
  int device = -1;
  CHECK(getDevice == hipGetDevice && getDevice(&device) == hipSuccess && device == 0);
  const char* text = NULL;
  CHECK(hsa_status_string(HSA_STATUS_SUCCESS, &text) == HSA_STATUS_SUCCESS);
  return 0;
}

// A runtime that is built with rocprofiler-register looks for this name, and then skips HSA_TOOLS_LIB.
void* rocprofiler_configure(void) { return NULL; }

static int withoutToolsVariable(char** arguments) {
  unsetenv("HSA_TOOLS_LIB");
  return plain(arguments);
}

static int tracedMallocs = 0;

static int onTraced(uint32_t domain, uint32_t operation) {
  const uint32_t apiDomain = 3;
  tracedMallocs += domain == apiDomain && strcmp(hipApiName(operation), "hipMalloc") == 0;
  return -1;
}

static void* giveRecord(void) {
  static _Thread_local uint64_t record[256];
  return record;
}

// HIP 5.2 has a callback for each function, which it calls on entry and exit if another gives it a record.
static int traced(char** arguments) {
  typedef int (*Callback)(uint32_t, uint32_t);
  void (*registerOne)(Callback) = dlsym(RTLD_DEFAULT, "hipRegisterTracerCallback");
  int (*registerEach)(uint32_t, Callback, void*) = dlsym(RTLD_DEFAULT, "hipRegisterApiCallback");
  int (*registerRecords)(uint32_t, void* (*)(void), void*) =
      dlsym(RTLD_DEFAULT, "hipRegisterActivityCallback");
  if (registerOne != NULL) registerOne(onTraced);
  for (uint32_t operation = 1; registerOne == NULL && operation < 300; operation++) {
    registerRecords(operation, giveRecord, NULL);
    registerEach(operation, onTraced, NULL);
  }
  plain(arguments);
  printf("traced %d\n", registerOne != NULL ? tracedMallocs : tracedMallocs / 2);
  return 0;
}

static int meeting(char** arguments) {
  runKernelsThatMeet(numberOf(arguments[0]));
  return 0;
}

static int freeingAtExit(char** arguments) {
  (void)arguments;
  keepMemoryToTheEnd();
  return 3;
}

// Prints the threads and the sockets that the process has after a kernel.
static int footprint(char** arguments) {
  plain(arguments);
  glob_t found;
  CHECK(glob("/proc/self/task/*/comm", 0, NULL, &found) == 0);
  for (size_t i = 0; i < found.gl_pathc; i++) {
    char name[32];
    FILE* file = fopen(found.gl_pathv[i], "r");
    CHECK(file != NULL && fgets(name, sizeof name, file) != NULL && fclose(file) == 0);
    printf("thread %s", name);
  }
  globfree(&found);
  CHECK(glob("/proc/self/fd/*", 0, NULL, &found) == 0);
  for (size_t i = 0; i < found.gl_pathc; i++) {
    struct stat status;
    if (stat(found.gl_pathv[i], &status) == 0 && S_ISSOCK(status.st_mode))
      printf("socket %s\n", found.gl_pathv[i]);
  }
  globfree(&found);
  return 0;
}

int main(int argc, char** argv) {
  (void)argc;
  const struct Case cases[] = {
      {"plain", plain},         {"without-tools-variable", withoutToolsVariable},
      {"traced", traced},       {"meeting", meeting},
      {"footprint", footprint}, {"freeing-at-exit", freeingAtExit},
  };
  return RUN_CASE(cases, argv);
}
