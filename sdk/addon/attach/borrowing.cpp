#include "borrowing.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "injected_code.h"

namespace hipx::addon {
namespace {

using Arguments = Napi::CallbackInfo;

// The kernel's own results for a system call that it is going to start again. No program sees them.
constexpr int64_t kRestart = -512, kRestartUnlessHandled = -514, kRestartWithRest = -516;
constexpr int kSystemCallBytes = 2;
// glibc has every thread take this signal for setuid, while it holds a lock that pthread_create needs.
constexpr int kSetIdSignal = 33;

pid_t threadOf(const Arguments& arguments) { return arguments[0].As<Napi::Number>().Int32Value(); }

uint64_t addressIn(const Napi::Object& object, const char* field) {
  bool isLossless = false;
  return object.Get(field).As<Napi::BigInt>().Uint64Value(&isLossless);
}

user_regs_struct registersOf(pid_t thread) {
  user_regs_struct registers{};
  ptrace(PTRACE_GETREGS, thread, nullptr, &registers);
  return registers;
}

bool willRestart(const user_regs_struct& registers) {
  const auto result = static_cast<int64_t>(registers.rax);
  return static_cast<int64_t>(registers.orig_rax) >= 0 && result <= kRestart && result >= kRestartWithRest;
}

// Stopping a thread ends these with EINTR, although they have done nothing yet.
bool hasFailedForStop(const user_regs_struct& registers) {
  constexpr uint64_t kEpollPwait2 = 441;
  constexpr uint64_t kCalls[] = {SYS_epoll_wait, SYS_epoll_pwait, kEpollPwait2,     SYS_rt_sigtimedwait,
                                 SYS_semop,      SYS_semtimedop,  SYS_io_getevents, SYS_accept,
                                 SYS_accept4,    SYS_read,        SYS_readv,        SYS_recvfrom,
                                 SYS_recvmsg,    SYS_recvmmsg,    SYS_write,        SYS_writev,
                                 SYS_sendto,     SYS_sendmsg,     SYS_sendmmsg};
  return static_cast<int64_t>(registers.rax) == -EINTR &&
         std::count(std::begin(kCalls), std::end(kCalls), registers.orig_rax) != 0;
}

// Unlike a write to /proc/PID/mem, this may always change code. `size` is a multiple of 8.
bool poke(pid_t thread, uint64_t address, const void* bytes, size_t size) {
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(bytes) + at, sizeof word);
    if (ptrace(PTRACE_POKEDATA, thread, address + at, word) != 0) return false;
  }
  return true;
}

Napi::Value interrupt(const Arguments& arguments) {
  const pid_t thread = threadOf(arguments);
  const bool isAsked = ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0 &&
                       ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0;
  return Napi::Number::New(arguments.Env(), isAsked ? 0 : errno);
}

Napi::Value awaitStop(const Arguments& arguments) {
  const Napi::Env env = arguments.Env();
  const pid_t thread = threadOf(arguments);
  int status = 0;
  pid_t changed = 0;
  constexpr int kLooks = 500, kMicrosecondsBetween = 100;
  for (int look = 0; (changed = waitpid(thread, &status, __WALL | WNOHANG)) == 0; look++) {
    if (look == kLooks) return Napi::String::New(env, "running");
    usleep(kMicrosecondsBetween);
  }
  if (changed < 0 || !WIFSTOPPED(status)) return Napi::String::New(env, "released");
  // A signal has come first, or has stopped the whole process.
  if (const bool isSignal = status >> 16 != PTRACE_EVENT_STOP; isSignal || WSTOPSIG(status) != SIGTRAP) {
    ptrace(PTRACE_DETACH, thread, nullptr, static_cast<long>(isSignal ? WSTOPSIG(status) : 0));
    return Napi::String::New(env, "released");
  }
  user_regs_struct registers = registersOf(thread);
  if (hasFailedForStop(registers)) {
    registers.rax = kRestartUnlessHandled;
    ptrace(PTRACE_SETREGS, thread, nullptr, &registers);
  }
  Napi::Object stopped = Napi::Object::New(env);
  const auto set = [&](const char* name, uint64_t value) { stopped[name] = Napi::BigInt::New(env, value); };
  set("pc", registers.rip);
  set("sp", registers.rsp);
  stopped["call"] = static_cast<int32_t>(registers.orig_rax);
  stopped["isWaiting"] = willRestart(registers);
  Napi::Array values = Napi::Array::New(env);
  for (const uint64_t value : {registers.rdi, registers.rsi, registers.rdx, registers.r10})
    values[values.Length()] = Napi::BigInt::New(env, value);
  stopped["args"] = values;
  return stopped;
}

Request requestFrom(const Napi::Object& plan) {
  Request request{};
  request.page = addressIn(plan, "page");
  request.attach = addressIn(plan, "hipx_attach");
  request.createThread = addressIn(plan, "pthread_create");
  request.detachThread = addressIn(plan, "pthread_detach");
  request.errnoLocation = addressIn(plan, "__errno_location");
  request.dlopen = addressIn(plan, "dlopen");
  request.dlsym = addressIn(plan, "dlsym");
  request.dlerror = addressIn(plan, "dlerror");
  request.host = getpid();
  request.blockedSignals = ~(uint64_t{1} << (kSetIdSignal - 1));
  request.timeToReadRefusal = {2, 0};
  std::strcpy(request.symbol, "hipx_attach");  // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
  plan.Get("channel").As<Napi::String>().Utf8Value().copy(request.channel, sizeof request.channel - 1);
  plan.Get("library").As<Napi::String>().Utf8Value().copy(request.library, sizeof request.library - 1);
  return request;
}

// Only the last step changes what the thread does. It starts its system call again as the kernel would have.
Napi::Value divert(const Arguments& arguments) {
  const pid_t thread = threadOf(arguments);
  const auto plan = arguments[1].As<Napi::Object>();
  user_regs_struct registers = registersOf(thread);
  if (willRestart(registers)) {
    registers.rip -= kSystemCallBytes;
    registers.rax =
        static_cast<int64_t>(registers.rax) == kRestartWithRest ? SYS_restart_syscall : registers.orig_rax;
  }
  const struct {
    Request request;
    uint64_t resumeAt;
  } frame{requestFrom(plan), registers.rip};
  registers.orig_rax = -1;
  registers.rsp -= kRedZoneBytes + sizeof frame;
  registers.rip = addressIn(plan, "code");
  const bool isDiverted = poke(thread, registers.rip, hipx_detour, hipx_detour_end - hipx_detour) &&
                          poke(thread, registers.rsp, &frame, sizeof frame) &&
                          ptrace(PTRACE_SETREGS, thread, nullptr, &registers) == 0;
  return Napi::Boolean::New(arguments.Env(), isDiverted);
}

void release(const Arguments& arguments) { ptrace(PTRACE_DETACH, threadOf(arguments), nullptr, nullptr); }

}  // namespace

Napi::Object defineThreadFunctions(Napi::Env env) {
  Napi::Object functions = Napi::Object::New(env);
  functions["codeBytes"] = static_cast<double>(hipx_detour_end - hipx_detour);
  functions["interrupt"] = Napi::Function::New(env, interrupt);
  functions["awaitStop"] = Napi::Function::New(env, awaitStop);
  functions["divert"] = Napi::Function::New(env, divert);
  functions["release"] = Napi::Function::New(env, release);
  return functions;
}

}  // namespace hipx::addon
