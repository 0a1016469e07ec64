// The memory that a program shares with the Node process that hosts its TypeScript hooks.
//
// A calling thread writes a message into its slot, sets kRequest and waits. The host runs the hook, may have
// that thread carry out commands (kCommand, answered by kReply), and sets kDone. Observed calls go through
// a ring instead, and nobody waits. Both ends come from one version of hipx, and `functionSets`
// says which builds the host knows.
//
// Slots are small, so that thousands of threads can have one each. The large buffers are few: threads share
// the rings, and the data of commands lie in an area that the host lends to each hook that is running.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/futex.h"
#include "common/gaps.h"
#include "common/page.h"

namespace hipx::bridge {

constexpr const char* kChannelVariable = "HIPX_CHANNEL";
constexpr uint32_t kProtocolVersion = 5;

constexpr uint32_t kSlotCount = 4096;
// The host looks at these all the time, which is fastest. A request in any other slot must be flagged.
constexpr uint32_t kPolledSlots = 16;
constexpr uint32_t kRingCount = 24;
constexpr uint32_t kDataAreaCount = 128;
constexpr uint32_t kSubscriptionCount = 4096;
// Of all builds in one run. Each subscription has a bit for each, and the channel should stay under 100 MB.
constexpr size_t kMaxFunctions = 24576;
constexpr size_t kMaxFunctionSets = 256;
constexpr size_t kOptionsBytes = 4096;
constexpr size_t kPayloadBytes = 4096;
constexpr size_t kDataBytes = size_t{256} << 10;
constexpr uint32_t kRingBytes = uint32_t{512} << 10;

enum class Kind : uint32_t { Enter, Exit, Observe, ObserveLossy, Listen };

// A hook that the host wants every process to install.
struct Subscription {
  std::atomic<uint32_t> id;  // 0 if the entry is free. Ids rise, which gives the order of registration.
  struct Terms {
    Kind kind;
    uint32_t tool;    // its position in HIPX_TOOLS
    uint32_t native;  // for Listen: the hipx_on_* function
    uint8_t functions[kMaxFunctions / 8];
    char options[kOptionsBytes];
  } terms;
};

enum SlotState : uint32_t { kDone, kRequest, kCommand, kReply, kStateMask = 0xff, kThreadAsleep = 0x100 };

// The first is from the thread, the others from the host. On entry, setting a result skips the function.
enum MessageFlags : uint8_t { kWasSkipped = 1, kKeepChanges = 2, kSetResult = 4 };

// For a hook, the payload is the arguments, padded to 8 bytes, then the result. For a listener it is the
// event. A small call fits in one cache line, state and all.
struct alignas(64) Message {
  std::atomic<uint32_t> state;
  uint32_t subscription;
  uint64_t callId;
  uint16_t function;
  uint8_t flags;
  uint8_t depth;
  int32_t cpu;
  char payload[kPayloadBytes];
};

enum class Action : uint32_t { Read, Write, ReadText, Allocate, AllocateForCall, Release, Call, CallNative };

// `address` names the function for a call, and the data area holds a hipx_call with its arguments.
struct alignas(64) Command {
  Action action;
  uint32_t failed;
  uint64_t address;
  uint64_t length;
  uint32_t area;
};

// Followed by the arguments and the result, each padded to 8 bytes, and the captures of before and after.
struct ObservedCall {
  uint32_t size;  // of all that, a multiple of 8
  uint32_t subscription;
  uint64_t callId;
  int32_t pid;
  int32_t tid;
  uint16_t function;
  uint8_t flags;
};

struct Ring {
  alignas(64) std::atomic<uint32_t> written;  // both count bytes, and wrap round
  uint32_t knownRead;                         // spares the writer a look at the host's cache line
  alignas(64) std::atomic<uint32_t> read;
  std::atomic<uint32_t> writerAsleep;
  alignas(64) char bytes[kRingBytes];
  char scratch[kDataBytes];  // where the writer puts a record together
};

struct Slot {
  Message message;
  alignas(64) int32_t pid;
  int32_t tid;
  uint32_t connection;  // tells a process from itself before exec, which had the same ids
  uint32_t build;       // the number of the first function of the process's build
  // For a listener: a copy of so many bytes from that address lies at the end of the payload.
  uint64_t enclosedAddress;
  uint32_t enclosedSize;
  Command command;
};

// The functions of one build, or of one added library. Messages number them from `first`.
struct FunctionSet {
  uint64_t digest;  // of every function's name and layout
  uint64_t first;
};

enum HostState : uint32_t { kServing, kFinished, kAbandoned };

// Of the process that started its own host, for want of a launcher.
enum StarterState : uint32_t { kNoStarter, kStarterRunning, kStarterExiting };

// The start of the channel, which a process can map by itself, whether or not it can use the rest.
struct Lifeline {
  uint32_t protocolVersion;
  int32_t hostPid;
  int32_t programPid;         // 0 if the host did not launch it
  double giveUpSeconds;       // HIPX_HOOK_TIMEOUT
  pthread_mutex_t hostAlive;  // robust, and held by the host
  std::atomic<uint32_t> hostState;
  std::atomic<uint32_t> hasToolFailed;  // a C++ tool did not load
  std::atomic<uint32_t> heartbeat;      // rises several times a second, unless the host is stopped
  std::atomic<uint32_t> lastHeartbeat;  // the one after which a process gave up waiting for the next
  GapTable<256> gaps;                   // of all processes, with 0 as their owner
  // Programs that were started without hipx. Each reason is why, a tab, and the program.
  GapTable<256> unhookedPrograms;
};

struct Channel {
  Lifeline lifeline;
  FunctionSet functionSets[kMaxFunctionSets];

  pthread_mutex_t starterAlive;  // robust
  std::atomic<uint32_t> starterState;
  std::atomic<int32_t> starterStatus;

  // For processes that the host has attached to.
  char settings[64 << 10];  // NAME=VALUE as in the environment, each with a 0 after it
  std::atomic<uint32_t> wantsDetach;
  GapTable<64> warnings;  // which do not belong on those processes' own stderr

  std::atomic<uint32_t> areHooksSuspended;  // outside the window of --delay and --duration

  alignas(64) std::atomic<uint32_t> hostAsleep;
  std::atomic<int32_t> hostCpu;
  std::atomic<uint32_t> isCrowded;  // other processes want the host's core
  std::atomic<uint32_t> subscriptionsVersion;
  std::atomic<uint32_t> subscriptionsUsed;
  std::atomic<uint32_t> polledSlotsUsed;
  std::atomic<uint32_t> ringsUsed;
  std::atomic<uint32_t> ringIsFilling;
  std::atomic<uint32_t> connectionCount;

  // A bit for each slot with a request, and one for each word of those bits that may have any.
  alignas(64) std::atomic<uint64_t> flaggedWords;
  std::atomic<uint64_t> flaggedSlots[kSlotCount / 64];
  static_assert(kSlotCount <= 64 * 64);
  std::atomic<uint32_t> slotsReturned;  // what a thread that found no slot waits on

  alignas(64) std::atomic<uint32_t> hooksReturned;  // JavaScript counts those that are given a batch

  // A line for each runtime that a process found: pid, build, library's name, route, detail and path, with
  // tabs between.
  alignas(64) std::atomic<uint32_t> reportLength;
  char report[size_t{64} << 10];

  Subscription subscriptions[kSubscriptionCount];
  alignas(64) std::atomic<uint64_t> dropped[kSubscriptionCount];  // by lossy observers
  // Robust, and held by each slot's thread, so that the kernel frees the slot at thread exit, exec or death.
  pthread_mutex_t slotOwners[kSlotCount];
  pthread_mutex_t ringOwners[kRingCount];
  Slot slots[kSlotCount];
  Ring rings[kRingCount];
  alignas(64) char dataAreas[kDataAreaCount][kDataBytes];
};

// The name of the thread that lives for as long as its process is attached.
constexpr const char* kAttachedThread = "hipx-attached";

// Reads the lock word, since trying to take the mutex would make the caller its owner.
inline bool hasLivingOwner(const pthread_mutex_t& robust) {
  const auto word = static_cast<uint32_t>(__atomic_load_n(&robust.__data.__lock, __ATOMIC_ACQUIRE));
  return (word & FUTEX_TID_MASK) != 0 && (word & FUTEX_OWNER_DIED) == 0;
}

// Call after a sequentially consistent write of whatever the host should see. False if it was awake.
inline bool wakeHost(Channel& channel) {
  if (channel.hostAsleep.load() == 0 || channel.hostAsleep.exchange(0) == 0) return false;
  futexWakeAll(channel.hostAsleep);
  return true;
}

}  // namespace hipx::bridge
