// Shows how it was started and which signals it gets. It uses no GPU runtime.
#define _GNU_SOURCE
#include <errno.h>
#include <sys/wait.h>

#include "cases.h"
#include "process_state.h"

static int state(char** arguments) {
  for (; *arguments != NULL; arguments++) printHex(stdout, *arguments);
  printProcessState(stdout);
  return 0;
}

// Runs the rest of its arguments with an unusual inheritance.
static int bequeath(char** command) {
  signal(SIGHUP, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGRTMIN + 3, SIG_IGN);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR2);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 333;
  setrlimit(RLIMIT_NOFILE, &limit);
  const int descriptors[] = {3, 4, 9, 10, 17, 255};
  for (size_t i = 0; i < sizeof descriptors / sizeof *descriptors; i++) dup2(STDOUT_FILENO, descriptors[i]);
  close(STDIN_FILENO);
  close(STDERR_FILENO);
  putenv("BASH_FUNC_module%%=() {  echo \"$1\"\n}");
  putenv("not.a-name=1");
  putenv("LATIN1=caf\xe9");
  putenv("path=mine");
  putenv("IFS=x");
  putenv("NODE_CHANNEL_FD=3");
  unsetenv("PWD");
  for (char** word = command; *word != NULL; word++) {
    if (strcmp(*word, "LATIN1") == 0) *word = "caf\xe9";
  }
  execvp(command[0], command);
  return 97;
}

// Runs the rest of its arguments with core dumps allowed, and prints how they ended.
static int report(char** command) {
  struct rlimit limit;
  getrlimit(RLIMIT_CORE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_CORE, &limit);
  if (fork() == 0) _exit(execvp(command[0], command));
  int status = 0;
  wait(&status);
  printf("signal %d, core %d\n", WIFSIGNALED(status) ? WTERMSIG(status) : 0, WCOREDUMP(status) != 0);
  return 0;
}

static int die(char** arguments) {
  const struct rlimit none = {0, 0};
  setrlimit(RLIMIT_CORE, &none);
  return raise(numberOf(arguments[0]));
}

static void printSignal(int number) {
  char line[] = "got 00\n";
  line[4] = (char)('0' + number / 10);
  line[5] = (char)('0' + number % 10);
  CHECK(write(STDOUT_FILENO, line, sizeof line - 1) > 0);
}

// Until stdin ends. With an argument, in a process group of its own.
static int printSignals(char** arguments) {
  if (arguments[0] != NULL) setpgid(0, 0);
  struct sigaction action = {.sa_handler = printSignal, .sa_flags = SA_RESTART};
  sigfillset(&action.sa_mask);
  const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGSEGV, SIGPIPE, SIGTERM, 40, 41};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) sigaction(numbers[i], &action, NULL);
  printf("ready %d\n", getpid());
  while (getchar() != EOF) {
  }
  return 0;
}

int main(int argc, char** argv) {
  (void)argc;
  const struct Case cases[] = {
      {"state", state}, {"bequeath", bequeath}, {"report", report}, {"die", die}, {"signals", printSignals},
  };
  return RUN_CASE(cases, argv);
}
