#pragma once

namespace hipx::hooks {

// Guards every change to hooks, listeners and slots. The dispatcher never takes it. It can be taken twice by
// one thread, is held across fork, and must not be held while a tool's code runs or the loader is asked.
class RegistryLock {
 public:
  RegistryLock();
  ~RegistryLock();
  RegistryLock(const RegistryLock&) = delete;
  RegistryLock& operator=(const RegistryLock&) = delete;
};

}  // namespace hipx::hooks
