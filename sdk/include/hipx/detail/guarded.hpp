// What keeps a tool's callback from disturbing the program. It is inline so that the compiler drops
// whatever a callback provably does not need.
#pragma once

#include <cxxabi.h>

#include <exception>
#include <type_traits>
#include <utility>

#include "../abi/hooks.h"

namespace hipx {
inline namespace v1 {

/// The place in a tool's source that registers a hook. It fills itself in.
struct Origin : hipx_origin {
  explicit constexpr Origin(const char* sourceFile = __builtin_FILE(), int sourceLine = __builtin_LINE())
      : hipx_origin{sourceFile, sourceLine} {}
};

/// Removes a hook. Dropping it removes nothing.
class Handle {
 public:
  constexpr Handle() = default;
  explicit constexpr Handle(hipx_handle handle) : handle_(handle) {}

  /// Outside a hook, this also waits until no other thread is inside the hook.
  void remove() const { hipx_remove(handle_); }

  /// False if the hook was refused; hipx has then said why on stderr.
  explicit operator bool() const { return handle_ != 0; }

 private:
  hipx_handle handle_ = 0;
};

namespace detail {

/// Puts errno and HIP's last error back when it goes out of scope.
class Preserved {
 public:
  explicit Preserved(const hipx_thread& thread)
      : first_(thread.preserved[0]), second_(thread.preserved[1]), third_(thread.preserved[2]) {}
  Preserved(const Preserved&) = delete;
  Preserved& operator=(const Preserved&) = delete;

 private:
  struct Word {
    explicit Word(int* where) : place(where), value(*where) {}
    ~Word() { *place = value; }
    int* place;
    int value;
  };
  Word first_, second_, third_;
};

template <class Callback>
struct Closure {
  Callback callback;
  Origin origin;

  static void destroy(void* closure) { delete static_cast<Closure*>(closure); }
};

/// False if `body` threw, which is then reported.
template <class Body>
__attribute__((always_inline)) inline bool completes([[maybe_unused]] const Origin& origin, Body&& body) {
#ifdef __cpp_exceptions
  try {
    body();
    return true;
#ifdef __GLIBCXX__
  } catch (abi::__forced_unwind&) {
    throw;  // the thread is being cancelled
#endif
  } catch (const std::exception& error) {
    hipx_report_exception(&origin, error.what());
  } catch (...) {
    hipx_report_exception(&origin, "an unknown exception");
  }
  return false;
#else
  body();
  return true;
#endif
}

/// Subscribes `callback(Event&)` through one of the ABI's hipx_on_* functions. If it throws, its changes to
/// the event are undone.
template <class Event, class Callback>
Handle listen(hipx_handle (*subscribe)(const hipx_listener*), Callback callback, const char* options,
              Origin origin) {
  using Stored = Closure<Callback>;
  const auto deliver = [](void* event, void* user) {
    auto& closure = *static_cast<Stored*>(user);
    auto& current = *static_cast<Event*>(event);
    const Event before = current;
    if (!completes(closure.origin, [&] { closure.callback(current); })) current = before;
  };
  const hipx_listener listener{sizeof listener, deliver, new Stored{std::move(callback), origin},
                               Stored::destroy, options, origin};
  return Handle(subscribe(&listener));
}

/// The same for an event that has `completed`, which the callback gets as a `View&`.
template <class View, class Event, class Callback>
Handle listenAs(hipx_handle (*subscribe)(const hipx_listener*), Callback callback, Origin origin) {
  auto deliver = [callback = std::move(callback)](Event& event) mutable {
    View view(event);
    callback(view);
    event.completed = 1;
  };
  return listen<Event>(subscribe, std::move(deliver), nullptr, origin);
}

}  // namespace detail
}  // namespace v1
}  // namespace hipx
