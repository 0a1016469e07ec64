// A value that is reached only through its own lock, and that the child of a fork can always use.
#pragma once

#include <atomic>
#include <mutex>

namespace hipx {

// What the child of a fork finds.
enum class InChild {
  // The parent's value. A fork waits for the lock, so its holder must not call HIP, HSA, the loader or a
  // tool, nor take the RegistryLock.
  Kept,
  // A new value. A fork does not wait, and the parent's is abandoned without being destroyed.
  Fresh,
};

// The part of Guarded that does not depend on the value's type.
class ForkSafeLock {
 protected:
  constexpr explicit ForkSafeLock(InChild inChild) : isKept_(inChild == InChild::Kept) {}
  std::unique_lock<std::mutex> take() {
    const bool isUsual = isListed_.load(std::memory_order_acquire) && !isForking;
    return isUsual ? std::unique_lock(mutex_) : takeFirstOrInFork();
  }

  void* value_ = nullptr;

 private:
  static inline thread_local bool isForking = false;

  std::unique_lock<std::mutex> takeFirstOrInFork();
  static void takeAllBeforeFork();
  static void releaseUpTo(const ForkSafeLock* end);
  static void remakeInChild();

  std::mutex mutex_;
  const bool isKept_;
  std::atomic<bool> isListed_{false};
  ForkSafeLock* next_ = nullptr;
};

// A global, or a member of an object that is never destroyed. It needs no constructor to have run: the value
// is made on first use, under the lock. A thread cannot take the lock twice.
template <class T>
class Guarded : ForkSafeLock {
 public:
  // Holds the lock while it lives, and is what a condition variable waits with.
  struct Locked : std::unique_lock<std::mutex> {
    T* value;
    T* operator->() const { return value; }
    T& operator*() const { return *value; }
  };

  constexpr explicit Guarded(InChild inChild = InChild::Kept) : ForkSafeLock(inChild) {}

  Locked lock() {
    std::unique_lock held = take();
    if (value_ == nullptr) value_ = new T();
    return {std::move(held), static_cast<T*>(value_)};
  }

  // For a value that is safe for threads by itself, such as a recursive mutex.
  T& withoutLock() { return *lock(); }
};

}  // namespace hipx
