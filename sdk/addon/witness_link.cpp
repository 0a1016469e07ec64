#include "witness_link.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "spawn.h"

namespace hipx::addon {

Witness::Witness(const WitnessPlan& witnessPlan) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
  socket_ = sockets[0];
  SpawnPlan plan;
  plan.file = witnessPlan.path;
  if (!witnessPlan.temporaryFolder.empty())
    plan.environment = {std::string(witness::kFolderVariable) + '=' + witnessPlan.temporaryFolder};
  plan.arguments = {"signal-witness"};  // a name that `pkill -f hipx` does not match
  plan.input = sockets[1];
  plan.blockedSignals = ~uint64_t{0};
  pid_ = spawn(plan);
  close(sockets[1]);
}

void Witness::tell(witness::Question question) const {
  send(socket_, &question, sizeof question, MSG_NOSIGNAL);
}

bool Witness::alsoGot(int signal, pid_t sender) const {
  // SIGSTOP may have stopped the group, and SIGCONT have come to this process alone.
  if (signal == SIGCONT) kill(pid_, SIGCONT);
  tell({witness::Ask::DidYouGetIt, signal, sender});
  bool answer = false;
  return recv(socket_, &answer, 1, 0) == 1 && answer;
}

void Witness::dismiss() const {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace hipx::addon
