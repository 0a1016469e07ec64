// What sdk/ts/bridge/addon.ts declares.
#include <napi.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "attach/borrowing.h"
#include "channel/host.h"
#include "channel/layout.h"
#include "channel/waker.h"
#include "channel/watchdog.h"
#include "process_functions.h"
#include "program_end.h"
#include "starter.h"

namespace hipx::addon {
namespace {

using namespace bridge;
using Arguments = Napi::CallbackInfo;

// One for the process, and never destroyed: their threads outlive Node's environment.
Host* host = nullptr;
Waker* waker = nullptr;
Watchdog* watchdog = nullptr;

uint32_t integer(const Napi::Value& value) { return value.As<Napi::Number>().Uint32Value(); }

uint32_t slotNumber(const Napi::Value& value) { return integer(value) % kSlotCount; }

Napi::Value open(const Arguments& arguments) {
  try {
    host = new Host();
  } catch (const std::system_error& error) {
    throw Napi::Error::New(arguments.Env(), error.what());
  }
  waker = new Waker(*host, arguments[0].As<Napi::Function>());
  watchdog = new Watchdog(*host);
  Napi::Object opened = Napi::Object::New(arguments.Env());
  opened["memory"] = Napi::ArrayBuffer::New(arguments.Env(), &host->channel(), sizeof(Channel));
  opened["path"] = host->path();
  return opened;
}

void announceSubscriptions() {
  host->channel().subscriptionsVersion++;
  futexWakeAll(host->channel().subscriptionsVersion);
}

Napi::Value subscribe(const Arguments& arguments) {
  const auto request = arguments[0].As<Napi::Object>();
  const std::string options = request.Get("options").As<Napi::String>();
  Channel& channel = host->channel();
  Subscription* entry = std::find_if(std::begin(channel.subscriptions), std::end(channel.subscriptions),
                                     [](const Subscription& each) { return each.id == 0; });
  if (entry == std::end(channel.subscriptions)) {
    throw Napi::RangeError::New(arguments.Env(), "at most " + std::to_string(kSubscriptionCount) +
                                                     " hooks can be registered at a time");
  }
  if (options.size() >= kOptionsBytes) {
    throw Napi::RangeError::New(
        arguments.Env(), "a hook's options must be shorter than " + std::to_string(kOptionsBytes) + " bytes");
  }
  entry->terms = {static_cast<Kind>(integer(request["kind"])),
                  integer(request["tool"]),
                  integer(request["native"]),
                  {},
                  {}};
  options.copy(entry->terms.options, options.size());
  const auto functions = request.Get("functions").As<Napi::Array>();
  for (uint32_t i = 0; i < functions.Length(); i++) {
    const uint32_t function = integer(functions.Get(i));
    if (function < kMaxFunctions) entry->terms.functions[function / 8] |= 1 << function % 8;
  }
  const auto position = static_cast<uint32_t>(entry - channel.subscriptions);
  channel.dropped[position] = 0;
  watchdog->describe(integer(request["id"]), request.Get("description").As<Napi::String>());
  entry->id = integer(request["id"]);
  channel.subscriptionsUsed = std::max(channel.subscriptionsUsed.load(), position + 1);
  announceSubscriptions();
  return Napi::Number::New(arguments.Env(), position);
}

void unsubscribe(const Arguments& arguments) {
  watchdog->describe(host->channel().subscriptions[integer(arguments[0]) % kSubscriptionCount].id.exchange(0),
                     "");
  announceSubscriptions();
}

void close(const Arguments&) {
  Channel& channel = host->channel();
  const bool isLauncher = channel.lifeline.programPid != 0;
  if (isLauncher && std::any_of(std::begin(channel.slotOwners), std::end(channel.slotOwners), hasLivingOwner))
    channel.lifeline.gaps.add(HIPX_GAP_HOOKS, 0, "a process outlived the program, and with it its hooks", 1);
  channel.lifeline.hostState = kFinished;
  announceSubscriptions();
}

// Copies out all that a ring holds, which makes room at once.
Napi::Value takeObserved(const Arguments& arguments) {
  Ring& ring = host->channel().rings[integer(arguments[0]) % kRingCount];
  const uint32_t read = ring.read.load();
  const uint32_t size = std::min(ring.written.load() - read, kRingBytes);
  if (size == 0) return arguments.Env().Undefined();
  auto taken = Napi::ArrayBuffer::New(arguments.Env(), size);
  const uint32_t beforeWrap = std::min(size, kRingBytes - read % kRingBytes);
  std::memcpy(taken.Data(), ring.bytes + read % kRingBytes, beforeWrap);
  std::memcpy(static_cast<char*>(taken.Data()) + beforeWrap, ring.bytes, size - beforeWrap);
  ring.read.store(read + size);
  if (ring.writerAsleep.exchange(0) != 0) futexWakeAll(ring.read);
  host->progress++;
  return taken;
}

template <class Table>
Napi::Value readGaps(const Arguments& arguments, Table& table) {
  Napi::Array gaps = Napi::Array::New(arguments.Env());
  table.forEach(0, [&](uint32_t kind, const char* reason, uint64_t count) {
    Napi::Object gap = Napi::Object::New(arguments.Env());
    gap["kind"] = kind;
    gap["reason"] = std::string(reason, strnlen(reason, kGapReasonBytes));
    gap["count"] = static_cast<double>(count);
    gaps[gaps.Length()] = gap;
  });
  return gaps;
}

// On the path of every blocking hook, so it does without the C++ wrapper.
napi_value next(napi_env env, napi_callback_info info) {
  size_t count = 1;
  napi_value argument = nullptr;
  int32_t answer = -1;
  napi_get_cb_info(env, info, &count, &argument, nullptr, nullptr);
  napi_get_value_int32(env, argument, &answer);
  napi_value outcome = nullptr;
  napi_create_int32(env, host->next(answer >> 8, answer & 0xff), &outcome);
  return outcome;
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  const auto define = [&](const char* name, auto function) {
    exports[name] = Napi::Function::New(env, function);
  };
  exports["layout"] = describeLayout(env);
  define("open", open);
  define("subscribe", subscribe);
  define("unsubscribe", unsubscribe);
  define("takeObserved", takeObserved);
  define("readGaps",
         [](const Arguments& arguments) { return readGaps(arguments, host->channel().lifeline.gaps); });
  define("readUnhookedPrograms", [](const Arguments& arguments) {
    return readGaps(arguments, host->channel().lifeline.unhookedPrograms);
  });
  define("readWarnings",
         [](const Arguments& arguments) { return readGaps(arguments, host->channel().warnings); });
  define("suspendHooks", [](const Arguments& arguments) {
    host->channel().areHooksSuspended = arguments[0].ToBoolean() ? 1 : 0;
    announceSubscriptions();
  });
  define("announceDetached", [](const Arguments&) { announceProgramEnd({0, 0}); });
  exports["threads"] = defineThreadFunctions(env);
  define("beginSlice", [](const Arguments&) { host->beginSlice(); });
  define("wakeOnWork", [](const Arguments&) { waker->arm(); });
  define("finish",
         [](const Arguments& arguments) { host->finish(slotNumber(arguments[0]), integer(arguments[1])); });
  define("sendCommand", [](const Arguments& arguments) { host->sendCommand(slotNumber(arguments[0])); });
  define("awaitReply", [](const Arguments& arguments) {
    return Napi::Number::New(arguments.Env(),
                             host->awaitReply(slotNumber(arguments[0]), arguments[1].ToBoolean()));
  });
  define("watch", [](const Arguments& arguments) {
    return Napi::Boolean::New(arguments.Env(),
                              watchdog->start(arguments[0].As<Napi::Number>().DoubleValue()));
  });
  define("followStarter", [](const Arguments& arguments) {
    followStarter(host->channel(), static_cast<int>(integer(arguments[0])));
  });
  defineProcessFunctions(exports);
  define("pauseWatch", [](const Arguments& arguments) { watchdog->setPaused(arguments[0].ToBoolean()); });
  define("close", close);
  napi_value function = nullptr;
  napi_create_function(env, "next", NAPI_AUTO_LENGTH, next, nullptr, &function);
  exports["next"] = Napi::Value(env, function);
  return exports;
}

}  // namespace

NODE_API_MODULE(hipx_addon, initialize)

}  // namespace hipx::addon
