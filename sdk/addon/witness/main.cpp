// A process that stands by in the launcher's process group, with every signal blocked.
//
// A signal does not say whether it was sent to one process or to a whole group. If the witness got it too,
// so did the program, and the launcher must not pass it on. The witness also wakes a launcher that has
// stopped with its program, if only the program is continued. It ends with the launcher's end of the socket,
// and clears up after a launcher that was killed.
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "question.h"

namespace hipx::witness {
namespace {

// A job scheduler signals the processes one after the other.
constexpr int kGraceMilliseconds = 20;
constexpr int kLookMilliseconds = 50;
constexpr time_t kMemorySeconds = 2;

struct Sighting {
  pid_t sender;
  unsigned count;
  time_t when;
};
Sighting sightings[NSIG];

time_t now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec;
}

unsigned recentCount(int signal, pid_t sender) {
  const Sighting& last = sightings[signal];
  return last.sender == sender && now() - last.when <= kMemorySeconds ? last.count : 0;
}

void noteSignals(int signals) {
  for (signalfd_siginfo info{}; read(signals, &info, sizeof info) == sizeof info;) {
    const auto signal = static_cast<int>(info.ssi_signo);
    const auto sender = static_cast<pid_t>(info.ssi_pid);
    if (sender != getppid()) sightings[signal] = {sender, recentCount(signal, sender) + 1, now()};
  }
}

bool didGet(int signals, const Question& question) {
  noteSignals(signals);
  if (recentCount(question.signal, question.pid) == 0) {
    pollfd request{signals, POLLIN, 0};
    poll(&request, 1, kGraceMilliseconds);
    noteSignals(signals);
  }
  if (recentCount(question.signal, question.pid) == 0) return false;
  sightings[question.signal].count--;
  return true;
}

bool isStopped(pid_t process) {
  char text[256] = {};
  snprintf(text, sizeof text, "/proc/%d/stat", process);
  const int file = open(text, O_RDONLY);
  const bool hasRead = read(file, text, sizeof text - 1) > 0;
  close(file);
  const char* nameEnd = strrchr(text, ')');
  return hasRead && nameEnd != nullptr && nameEnd[2] == 'T';
}

void serve() {
  sigset_t all;
  sigfillset(&all);
  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  const pid_t launcher = getppid();
  for (pid_t stoppedProgram = 0;;) {
    pollfd requests[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
    const int ready = poll(requests, 2, stoppedProgram != 0 ? kLookMilliseconds : -1);
    if (ready == 0 && !isStopped(stoppedProgram)) kill(launcher, SIGCONT);
    noteSignals(signals);
    if (requests[0].revents == 0) continue;
    Question question{};
    if (read(STDIN_FILENO, &question, sizeof question) != sizeof question) return;
    if (question.ask == Ask::DidYouGetIt) {
      const bool answer = didGet(signals, question);
      send(STDIN_FILENO, &answer, 1, MSG_NOSIGNAL);
    } else {
      stoppedProgram = question.ask == Ask::WakeMe ? question.pid : 0;
    }
  }
}

// The program goes on, and may add a file meanwhile.
void removeFolder(const char* path) {
  for (int attempt = 0; attempt < 10 && rmdir(path) != 0 && errno == ENOTEMPTY; attempt++) {
    DIR* folder = opendir(path);
    if (folder == nullptr) return;
    while (const dirent* entry = readdir(folder)) unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
  }
}

}  // namespace
}  // namespace hipx::witness

int main() {
  hipx::witness::serve();
  if (const char* folder = getenv(hipx::witness::kFolderVariable)) hipx::witness::removeFolder(folder);
}
