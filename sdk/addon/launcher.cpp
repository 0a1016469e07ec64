#include "launcher.h"

#include <sys/wait.h>
#include <unistd.h>

#include <mutex>
#include <system_error>
#include <thread>

#include "common/background_thread.h"
#include "program_end.h"
#include "signal_catcher.h"

namespace hipx::addon {
namespace {

using namespace std::chrono_literals;

// The signal that ended the program may reach this process a little later, and must not cut onFinish short.
constexpr auto kIgnoreSignalsAfterEnd = 500ms;

class Launcher {
 public:
  Launcher(const Witness& witness, pid_t program, uint64_t ignoredSignals)
      : witness_(witness), program_(program), ignoredSignals_(ignoredSignals) {}

  [[noreturn]] void relaySignals() {
    for (;;) relay(nextCaughtSignal());
  }

  void awaitEnd() {
    siginfo_t change{};
    // Not reaped yet, so that its pid stays its own while a signal is passed on.
    while (waitid(P_PID, program_, &change, WEXITED | WSTOPPED | WNOWAIT) == 0 &&
           change.si_code == CLD_STOPPED) {
      siginfo_t stop{};
      waitid(P_PID, program_, &stop, WSTOPPED | WNOHANG);
      if (stop.si_pid != 0) stopWithProgram(stop.si_status);
    }
    reap();
    witness_.dismiss();
    announceProgramEnd(change.si_code == CLD_EXITED ? ProgramEnd{change.si_status, 0}
                                                    : ProgramEnd{-1, change.si_status});
    std::this_thread::sleep_for(kIgnoreSignalsAfterEnd);
    releaseSignals();
    if ((ignoredSignals_ & bitOf(SIGHUP)) != 0) signal(SIGHUP, SIG_IGN);
  }

 private:
  void reap() {
    const std::lock_guard lock(mutex_);
    waitpid(program_, nullptr, 0);
    isReaped_ = true;
  }

  // The launcher stops only after the program has, since the program's SIGTSTP handler may need its hooks.
  void stopWithProgram(int signal) {
    witness_.tell({witness::Ask::WakeMe, 0, program_});
    takeDefaultAction(signal);
    witness_.tell({witness::Ask::CancelWake, 0, 0});
  }

  bool wentToGroup(const siginfo_t& info) const {
    if (info.si_code != SI_KERNEL) return witness_.alsoGot(info.si_signo, info.si_pid);
    // A terminal that hangs up tells only the leader of its session.
    const bool isHangUp = (info.si_signo == SIGHUP || info.si_signo == SIGCONT) && getsid(0) == getpid();
    return !isHangUp && info.si_signo != SIGALRM;
  }

  void relay(const siginfo_t& info) {
    if (programEnd() || (info.si_code != SI_KERNEL && info.si_pid == witness_.pid())) return;
    const bool isForGroup = wentToGroup(info);
    const std::lock_guard lock(mutex_);
    if (isReaped_) return;
    if (isForGroup) {
      // The program has made itself a group leader. Without hipx, its group would be the one that was
      // signalled.
      const bool hasLeftGroup = getpgid(program_) == program_ && getpgrp() == getpid();
      if (hasLeftGroup) kill(-program_, info.si_signo);
      return;
    }
    const bool isForParent = info.si_code != SI_KERNEL && info.si_pid == program_;
    const pid_t target = isForParent ? getppid() : program_;
    if (target == 0) return;  // a parent outside the container
    if (info.si_code == SI_QUEUE) {
      sigqueue(target, info.si_signo, info.si_value);
    } else {
      kill(target, info.si_signo);
    }
  }

  const Witness witness_;
  const pid_t program_;
  const uint64_t ignoredSignals_;
  std::mutex mutex_;
  bool isReaped_ = false;
};

Witness prepareForSignals(const WitnessPlan& witnessPlan) {
  try {
    const Witness witness(witnessPlan);
    catchSignals();
    return witness;
  } catch (const std::system_error& error) {
    throw std::runtime_error("cannot start " + witnessPlan.path + ": " + error.what());
  }
}

}  // namespace

pid_t launch(const SpawnPlan& plan, const WitnessPlan& witnessPlan) {
  const Witness witness = prepareForSignals(witnessPlan);
  pid_t program = 0;
  try {
    program = spawn(plan);
  } catch (const std::system_error&) {
    witness.dismiss();
    releaseSignals();
    throw;
  }
  auto* launcher = new Launcher(witness, program, plan.ignoredSignals);
  const auto relay = [](void* self) -> void* { static_cast<Launcher*>(self)->relaySignals(); };
  const auto await = [](void* self) -> void* { return static_cast<Launcher*>(self)->awaitEnd(), nullptr; };
  if (!startBackgroundThread("hipx-signals", relay, launcher) ||
      !startBackgroundThread("hipx-parent", await, launcher)) {
    kill(program, SIGKILL);
    throw std::runtime_error("cannot start a thread");
  }
  return program;
}

}  // namespace hipx::addon
