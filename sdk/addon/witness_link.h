// Starts and questions the process that tells whether a signal went to the whole group (witness/main.cpp).
#pragma once

#include <string>

#include "witness/question.h"

namespace hipx::addon {

struct WitnessPlan {
  std::string path;
  std::string temporaryFolder;  // to remove if this process is killed; may be empty
};

class Witness {
 public:
  // Throws std::system_error.
  explicit Witness(const WitnessPlan& witnessPlan);

  pid_t pid() const { return pid_; }

  // Whether the signal that this process got went to its whole group. For one thread only.
  bool alsoGot(int signal, pid_t sender) const;

  void tell(witness::Question question) const;

  // Reaps it, so that it is not left to init.
  void dismiss() const;

 private:
  int socket_ = -1;
  pid_t pid_ = 0;
};

}  // namespace hipx::addon
