// Calls HIP at every stage of a process's life. The tests' tool turns hipGetErrorName(hipSuccess) into
// another call, so the program can tell whether it is hooked. That function needs no GPU.
#define _GNU_SOURCE
#include <errno.h>
#include <hip/hip_runtime_api.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cases.h"
#include "process_state.h"

static void probe(const char* where) {
  const int isHooked = strcmp(hipGetErrorName(hipSuccess), "hipSuccess") != 0;
  printf("%s: %s\n", where, isHooked ? "hooked" : "bare");
}

static void awaitChild(pid_t child) {
  int status = 1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static int once(char** arguments) {
  probe("main");
  return arguments[0] != NULL ? numberOf(arguments[0]) : 0;
}

static int buffered(char** arguments) {
  static char buffer[BUFSIZ];
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  CHECK(chdir("/") == 0);
  return once(arguments);
}

static void probeInChild(void) {
  const pid_t child = fork();
  if (child != 0) return awaitChild(child);
  probe("child");
  exit(0);
}

// The first child comes before the parent's first call.
static int forks(char** arguments) {
  (void)arguments;
  probeInChild();
  probe("parent");
  probeInChild();
  probe("parent");
  return 0;
}

static int execs(char** command) {
  probe("before exec");
  execv(command[0], command);
  return 97;
}

static volatile sig_atomic_t childSignals = 0;
static void countChildSignal(int number) { childSignals += number == SIGCHLD; }

static char* describeState(void) {
  char* text = NULL;
  size_t size = 0;
  FILE* out = open_memstream(&text, &size);
  printProcessState(out);
  fclose(out);
  return text;
}

static int unaware(char** arguments) {
  if (arguments[0] != NULL) prctl(PR_SET_CHILD_SUBREAPER, 1);
  signal(SIGCHLD, countChildSignal);
  char* before = describeState();
  errno = EDOM;
  hipGetErrorName(hipErrorNotReady);
  CHECK(errno == EDOM);
  probe("main");
  char* after = describeState();
  CHECK(strcmp(before, after) == 0);
  CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
  CHECK(childSignals == 0);
  free(before);
  free(after);
  return 0;
}

// Probes for each line of stdin. SIGINT makes it clean up, and end with 5.
static void interrupt(int number) { (void)number; }
static int interactive(char** arguments) {
  (void)arguments;
  const struct sigaction action = {.sa_handler = interrupt};
  sigset_t onlyInterrupt;
  sigset_t none;
  sigemptyset(&none);
  sigemptyset(&onlyInterrupt);
  sigaddset(&onlyInterrupt, SIGINT);
  sigprocmask(SIG_BLOCK, &onlyInterrupt, NULL);
  sigaction(SIGINT, &action, NULL);
  probe("start");
  printf("ready %d\n", getpid());
  for (char line[64];;) {
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    if (ppoll(&input, 1, NULL, &none) < 0) break;
    const ssize_t length = read(STDIN_FILENO, line, sizeof line);
    if (length <= 0) return 0;
    line[length - 1] = 0;
    probe(line);
  }
  probe("clean-up");
  return 5;
}

static void probeAtExit(void) { probe("atexit"); }
static void probeAsThreadEnds(void* key) {
  // The last round of destructors comes after hipx's own.
  static int rounds = 0;
  if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS) pthread_setspecific(*(pthread_key_t*)key, key);
  probe("thread's end");
}
static void* runThread(void* key) {
  probe("thread");
  pthread_setspecific(*(pthread_key_t*)key, key);
  return NULL;
}

static int isAtEdges(void) { return getenv("PROBE_AT_EDGES") != NULL; }
__attribute__((constructor)) static void construct(void) {
  if (isAtEdges()) probe("constructor");
}
__attribute__((destructor)) static void destruct(void) {
  if (isAtEdges()) probe("destructor");
}

static int edges(char** arguments) {
  (void)arguments;
  atexit(probeAtExit);
  pthread_key_t key;
  pthread_key_create(&key, probeAsThreadEnds);
  pthread_t thread;
  pthread_create(&thread, NULL, runThread, &key);
  pthread_join(thread, NULL);
  return 3;
}

static void* callForever(void* unused) {
  for (;;) hipGetErrorName(hipSuccess);
  return unused;
}

static int exitsAmidCalls(char** arguments) {
  (void)arguments;
  pthread_t thread;
  for (int i = 0; i < 4; i++) pthread_create(&thread, NULL, callForever, NULL);
  for (int i = 0; i < 200; i++) hipGetErrorName(hipSuccess);
  return 3;
}

int main(int argc, char** argv) {
  (void)argc;
  const struct Case cases[] = {
      {"once", once},       {"buffered", buffered},
      {"forks", forks},     {"execs", execs},
      {"unaware", unaware}, {"interactive", interactive},
      {"edges", edges},     {"exits-amid-calls", exitsAmidCalls},
  };
  return RUN_CASE(cases, argv);
}
