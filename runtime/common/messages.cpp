#include "common/messages.h"

#include <hipx/abi/common.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace hipx {
namespace {

constexpr size_t kMessageBytes = 2048;

// Not thread_local: a library that is opened late has only a few hundred bytes of fast thread storage.
char* errorBuffer() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static pthread_key_t key;
  pthread_once(&once, [] { pthread_key_create(&key, free); });
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, calloc(1, kMessageBytes));
  return static_cast<char*>(pthread_getspecific(key));
}

// If nobody reads stderr any more, the program must not die of SIGPIPE for a message that is not its own.
void writeToStderr(const char* text, size_t length) {
  sigset_t onlyPipe;
  sigset_t previous;
  sigset_t pending;
  sigemptyset(&onlyPipe);
  sigaddset(&onlyPipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &onlyPipe, &previous);
  sigpending(&pending);
  if (write(STDERR_FILENO, text, length) < 0 && errno == EPIPE && sigismember(&pending, SIGPIPE) == 0) {
    const timespec atOnce{};
    sigtimedwait(&onlyPipe, nullptr, &atOnce);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

}  // namespace

void warn(const char* format, ...) {
  const int savedErrno = errno;
  char line[kMessageBytes] = "hipx: ";
  const size_t prefix = strlen(line);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + prefix, sizeof line - prefix, format, arguments);
  va_end(arguments);
  const size_t length = strlen(line);
  // Names and paths come from the program, and must not drive the terminal.
  for (size_t i = 0; i < length; i++) {
    if (static_cast<unsigned char>(line[i]) < ' ') line[i] = ' ';
  }
  if (void (*sink)(const char*) = warningSink) {
    sink(line + prefix);
  } else {
    line[length] = '\n';
    writeToStderr(line, length + 1);
  }
  errno = savedErrno;
}

const char* describeError(int error) {
  const auto isLimited = [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  };
  if (error == EMFILE) return "Too many open files; raise `ulimit -n`";
  if (error == EFBIG && isLimited(RLIMIT_FSIZE)) return "File too large; raise `ulimit -f`";
  if (error == ENOMEM && isLimited(RLIMIT_AS)) return "Cannot allocate memory; raise `ulimit -v`";
  return strerror(error);
}

int fail(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (char* buffer = errorBuffer()) vsnprintf(buffer, kMessageBytes, format, arguments);
  va_end(arguments);
  return -1;
}

}  // namespace hipx

const char* hipx_error() {
  const char* buffer = hipx::errorBuffer();
  return buffer != nullptr ? buffer : "out of memory";
}
