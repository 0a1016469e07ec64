// Reaches HIP only by dlopen. $EXTENSION and $HIP name libraries, and $OPEN_FIRST one to open before them.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

#include "cases.h"

enum { kThreads = 8 };

static void* load(const char* path, int flags) {
  void* library = dlopen(path, flags);
  if (library == NULL) fprintf(stderr, "%s\n", dlerror());
  CHECK(library != NULL);
  return library;
}

static void* find(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  CHECK(symbol != NULL);
  return symbol;
}

static int call(void* library, const char* name) { return ((int (*)(void))find(library, name))(); }

static void onThreads(void* (*body)(void*), void (*meanwhile)(void)) {
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; i++) pthread_create(&threads[i], NULL, body, NULL);
  if (meanwhile != NULL) meanwhile();
  for (int i = 0; i < kThreads; i++) pthread_join(threads[i], NULL);
}

static int chain(char** arguments) {
  (void)arguments;
  CHECK(dlerror() == NULL && dlsym(RTLD_DEFAULT, "hipMalloc") == NULL);
  void* extension = load(getenv("EXTENSION"), RTLD_NOW);
  CHECK(call(extension, "extensionRun") == 42);

  // Addresses, and what they tell, are as without hipx.
  void* address = find(extension, "hipMalloc");
  Dl_info info;
  CHECK(dlsym(RTLD_DEFAULT, "hipMalloc") == NULL);
  CHECK(address == ((void* (*)(void))find(extension, "extensionsHipMalloc"))());
  CHECK(address == dlvsym(extension, "hipMalloc", "hip_4.2"));
  CHECK(dladdr(address, &info) && strstr(info.dli_fname, "libamdhip64") &&
        strcmp(info.dli_sname, "hipMalloc") == 0);
  return 0;
}

static void nameAnError(void* hip) { ((const char* (*)(int))find(hip, "hipGetErrorName"))(0); }

// The virtual GPU is hidden from such a library, so nothing is run.
static int deepBind(char** arguments) {
  (void)arguments;
  nameAnError(load(getenv("EXTENSION"), RTLD_NOW | RTLD_DEEPBIND));
  return 0;
}

static void* loadAndCall(void* unused) {
  nameAnError(load(getenv("EXTENSION"), RTLD_LAZY));
  return unused;
}

static int racing(char** arguments) {
  (void)arguments;
  onThreads(loadAndCall, NULL);
  return 0;
}

static int bySymbol(char** arguments) {
  void* hip = load(getenv("HIP"), RTLD_LAZY);
  void* memory = NULL;
  CHECK(((int (*)(void**, size_t))find(hip, "hipMalloc"))(&memory, 8) == 0);
  void* hipFree = find(hip, "hipFree");
  if (arguments[0] != NULL) {
    int (*getAddress)(const char*, void**, int, uint64_t, void*) = find(hip, "hipGetProcAddress");
    hipFree = NULL;
    CHECK(getAddress("hipFree", &hipFree, numberOf(arguments[0]), 0, NULL) == 0);
  }
  return ((int (*)(void*))hipFree)(memory);
}

static int reopening(char** arguments) {
  // Some releases of comgr abort if they are loaded twice.
  dlopen("libamd_comgr.so.2", RTLD_LAZY);
  dlopen("libamd_comgr.so.3", RTLD_LAZY);
  for (int round = numberOf(arguments[0]); round > 0; round--) {
    void* hip = load(getenv("HIP"), RTLD_NOW);
    nameAnError(hip);
    CHECK(dlclose(hip) == 0);
  }
  return 0;
}

static int each(char** paths) {
  for (; *paths != NULL; paths++) nameAnError(load(*paths, RTLD_NOW));
  return 0;
}

static int inNewNamespace(char** arguments) {
  (void)arguments;
  void* hip = dlmopen(LM_ID_NEWLM, getenv("HIP"), RTLD_NOW);
  CHECK(hip != NULL);
  nameAnError(hip);
  return 0;
}

static int (*peek)(void);
static atomic_int hasArrived;
static const char* lateTool;

static void* peekUntilArrival(void* unused) {
  while (!hasArrived) CHECK(peek() == 0 && usleep(20) == 0);
  for (int i = 0; i < 100; i++) CHECK(peek() == 0);
  return unused;
}

static void arrive(void) {
  load(lateTool, RTLD_NOW);
  hasArrived = 1;
}

// HIP runs, and threads are calling it, when the tool and hipx are opened.
static int late(char** arguments) {
  void* extension = load(getenv("EXTENSION"), RTLD_LAZY);
  CHECK(call(extension, "extensionRun") == 42);
  peek = find(extension, "extensionPeek");
  int (*copiedEarlier)(int*) = find(extension, "hipGetDeviceCount");
  lateTool = arguments[0];
  onThreads(peekUntilArrival, arrive);

  long (*counted)(const char*) = find(load(lateTool, RTLD_NOW), "counted");
  const long before = counted("hipPeekAtLastError");
  onThreads(peekUntilArrival, NULL);
  CHECK(counted("hipPeekAtLastError") == before + kThreads * 100L);
  CHECK(call(extension, "extensionRun") == 42);
  int count = 0;
  return copiedEarlier(&count);
}

int main(int argc, char** argv) {
  (void)argc;
  if (getenv("OPEN_FIRST") != NULL) load(getenv("OPEN_FIRST"), RTLD_NOW);
  const struct Case cases[] = {
      {"chain", chain},         {"deep-bind", deepBind}, {"racing", racing},          {"by-symbol", bySymbol},
      {"reopening", reopening}, {"each", each},          {"dlmopen", inNewNamespace}, {"late", late},
  };
  return RUN_CASE(cases, argv);
}
