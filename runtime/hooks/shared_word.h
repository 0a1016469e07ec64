// Words that one side writes and another reads, on the path of every hooked call.
//
// On x86-64 an aligned move already acquires or releases, so only the compiler needs restraining. Unlike
// std::atomic, this lets it fold the move into a compare, a call or an add. The missing store-to-load order
// comes from the other side, which makes every thread run a barrier (see reclaim.h).
#pragma once

#include <atomic>
#include <cstdint>

namespace hipx::hooks {

#ifdef __SANITIZE_THREAD__

template <class T>
T observe(const T& word) {
  return __atomic_load_n(&word, __ATOMIC_SEQ_CST);
}
template <class T>
void publish(T& word, T value) {
  __atomic_store_n(&word, value, __ATOMIC_SEQ_CST);
}
inline void publishIncrement(uint64_t& word) { __atomic_fetch_add(&word, 1, __ATOMIC_SEQ_CST); }

#else

// Must come after a publish, or a call that the compiler cannot see into, to be read afresh.
template <class T>
__attribute__((always_inline)) inline T observe(const T& word) {
  return word;
}
template <class T>
__attribute__((always_inline)) inline void publish(T& word, T value) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  word = value;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}
__attribute__((always_inline)) inline void publishIncrement(uint64_t& word) {
  __asm__ volatile("incq %0"
                   : "+m"(word)
                   :
                   : "cc", "memory");  // between fences, GCC takes three instructions
}

#endif

}  // namespace hipx::hooks
