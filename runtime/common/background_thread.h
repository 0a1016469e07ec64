#pragma once

#include <pthread.h>

#include <csignal>

namespace hipx {

// attach/libc.cpp may put another in its place.
inline int (*createThread)(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*) = pthread_create;

// Starts a detached thread that takes none of the program's signals. `name` has at most 15 characters.
inline bool startBackgroundThread(const char* name, void* (*body)(void*), void* argument = nullptr) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread;
  const bool started = createThread(&thread, nullptr, body, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (!started) return false;
  pthread_setname_np(thread, name);
  pthread_detach(thread);
  return true;
}

}  // namespace hipx
