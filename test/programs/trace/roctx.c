/* For a release that comes without ROCTx. Programs may bring their own, and this is all that one does. */
#include <stdint.h>

static __thread int depth;
static uint64_t lastId;

void roctxMarkA(const char* message) { (void)message; }

int roctxRangePushA(const char* message) {
  (void)message;
  return depth++;
}

int roctxRangePop(void) { return depth > 0 ? --depth : -1; }

uint64_t roctxRangeStartA(const char* message) {
  (void)message;
  return __atomic_add_fetch(&lastId, 1, __ATOMIC_RELAXED);
}

void roctxRangeStop(uint64_t id) { (void)id; }

int roctxProfilerPause(uint64_t thread) {
  (void)thread;
  return 0;
}

int roctxProfilerResume(uint64_t thread) {
  (void)thread;
  return 0;
}

int roctxNameOsThread(const char* name) {
  (void)name;
  return 0;
}
