#include "shader/work_group.h"

#include <sys/mman.h>

#include <cstdlib>

#include "common/bit_field.h"
#include "shader/launch.h"
#include "shader/trap.h"

namespace vgpu {
namespace {

constexpr i32 kJumpsPerTurn = 256;
constexpr u32 kBarriersPerTurn = 64;
constexpr u32 kCacheLine = 64;

// Fields of the descriptor's second resource word.
constexpr u32 kWantsScratchOffset = 1 << 0;
constexpr u32 kWantsGroupIdX = 1 << 7;
constexpr u32 kWantsGroupInfo = 1 << 10;

size_t roundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// Groups go to the XCCs in turn. Within one, the engines get unequal shares, so that a tool that reads one
// engine and multiplies is found out.
u32 engineOfGroup(u64 index) {
  static constexpr u8 kTurns[] = {0, 1, 2, 3, 0, 1, 2, 0, 1, 0};
  const Target& gpu = target();
  const u32 turn = kTurns[index / gpu.xccCount % std::size(kTurns)];
  return index % gpu.xccCount * gpu.arraysPerXcc() + turn % gpu.arraysPerXcc();
}

u32 initialMode(const KernelDescriptor& descriptor) {
  const u32 resources = descriptor.resources1;
  return (resources >> 12 & 0xff) | (resources >> 21 & 1 ? kModeClampNanToZero : 0) |
         (resources >> 23 & 1 ? kModeIeee : 0);
}

void setScalarRegisters(Wave& wave, const Launch& launch, u32 waveCount) {
  const u32 resources = launch.descriptor.resources2;
  memcpy(wave.s, launch.userRegisters.data(), sizeof launch.userRegisters);
  wave.setPair(kFlatScratch, 0);
  u32 next = resources >> 1 & 31;  // the system's registers follow the user's
  for (u32 axis = 0; axis < 3; axis++) {
    if (resources & kWantsGroupIdX << axis) wave.s[next++] = wave.groupId[axis];
  }
  if (resources & kWantsGroupInfo) wave.s[next++] = u32{wave.indexInGroup == 0} << 31 | waveCount;
  if (resources & kWantsScratchOffset && !target().has(kArchitectedScratch)) wave.s[next++] = 0;
}

// x, y and z are packed into v0, as far as the kernel asks for them.
void setWorkItemIds(Wave& wave, const KernelDescriptor& descriptor, const std::array<u32, 3>& size) {
  const u32 first = wave.indexInGroup * wave.laneCount;
  const u32 active = std::min<u32>(wave.laneCount, size[0] * size[1] * size[2] - first);
  wave.setPair(kExec, kAllLanes >> (kLanes - active));
  if (size[1] * size[2] == 1) {
    for (u32 lane = 0; lane < kLanes; lane++) wave.v[0][lane] = first + lane;
    return;
  }
  const u32 wanted = ~(~0u << 10 * (std::min(descriptor.resources2 >> 11 & 3, 2u) + 1));
  u32 x = first % size[0];
  u32 y = first / size[0] % size[1];
  u32 z = first / size[0] / size[1];
  for (u32 lane = 0; lane < kLanes; lane++) {
    wave.v[0][lane] = (x | y << 10 | z << 20) & wanted;
    if (++x < size[0]) continue;
    x = 0;
    if (++y < size[1]) continue;
    y = 0;
    z++;
  }
}

std::string describe(const Launch& launch, const Instruction& instruction) {
  const i64 distance = instruction.address - launch.codeAddress();
  const std::string offset = (distance < 0 ? "-" : "+") + hexadecimal(std::abs(distance));
  return ": `" + instruction.text + "` at " + offset + " in kernel " + launch.kernelName();
}

std::string coordinates(const std::array<u32, 3>& place) {
  return "(" + std::to_string(place[0]) + ", " + std::to_string(place[1]) + ", " + std::to_string(place[2]) +
         ")";
}

// A scalar instruction acts for the whole wave, which is then named by its first thread.
std::string describeThread(const Wave& wave, std::optional<u32> lane) {
  const auto& size = wave.groupSize;
  const u32 index = wave.indexInGroup * wave.laneCount + lane.value_or(0);
  const std::string thread =
      coordinates({index % size[0], index / size[0] % size[1], index / size[0] / size[1]});
  return (lane ? " by thread " : " by the wave of thread ") + thread + " of block " +
         coordinates(wave.groupId);
}

// Runs a wave until it stops, or has used up its turn.
void run(Wave& wave, Checkpoint& spare, CountsByUnit& counts) {
  CodeCache& code = *wave.context->launch.code;
  const Instruction* instruction = wave.resumeAt;
  wave.patience = kJumpsPerTurn;
  const auto goOnAt = [&](const Instruction* next) {
    if (wave.checkpoint) wave.checkpoint = code.checker().advance(*wave.checkpoint, instruction, next, spare);
    return next;
  };
  try {
    for (;;) {
      counts[static_cast<size_t>(instruction->unit)]++;
      instruction->execute(wave, *instruction);
      if (wave.state == WaveState::Running) {
        instruction = code.after(*instruction);
        continue;
      }
      if (wave.state != WaveState::Jumping) break;
      if (wave.inTrapHandler) followHandlerJump(wave);
      instruction = goOnAt(code.target(*instruction, wave.jumpTarget));
      wave.state = WaveState::Running;
      if (--wave.patience > 0) continue;
      wave.resumeAt = instruction;
      return;
    }
    wave.resumeAt = goOnAt(wave.state == WaveState::Ended ? nullptr : code.after(*instruction));
    if (wave.state == WaveState::Yielding) wave.state = WaveState::Running;
  } catch (WaveError& error) {
    error.message += describe(wave.context->launch, *instruction);
    throw;
  } catch (const BrokenRule& broken) {
    refuseInstruction(broken.reason + describe(wave.context->launch, broken.instruction));
  } catch (MemoryFault& fault) {
    fault.origin = describeThread(wave, fault.lane) + describe(wave.context->launch, *instruction);
    throw;
  }
}

void pollGlobalBarrier(Wave& wave) {
  ThreadContext& context = *wave.context;
  if (context.launch.device.globalBarriers.isOver(wave.globalBarrier, wave.globalBarrierRound)) {
    wave.state = WaveState::Running;
  } else {
    context.activity.polled = context.activity.slept = true;
  }
}

}  // namespace

LazyMemory::~LazyMemory() {
  if (data_ != nullptr) munmap(data_, size_);
}

u8* LazyMemory::reserve(size_t size) {
  if (size <= size_) return data_;
  void* data =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) refusePacket("the host has no memory left for a work-group");
  if (data_ != nullptr) munmap(data_, size_);
  size_ = size;
  return data_ = static_cast<u8*>(data);
}

void WorkGroup::start(ThreadContext& context, u64 index) {
  const Launch& launch = context.launch;
  std::array<u32, 3> id;
  std::array<u32, 3> size;  // a group at the edge of the grid may be partial
  u64 rest = index;
  for (u32 axis = 0; axis < 3; axis++) {
    id[axis] = rest % launch.groupCounts[axis];
    rest /= launch.groupCounts[axis];
    size[axis] = std::min(launch.groupSize[axis], launch.gridSize[axis] - id[axis] * launch.groupSize[axis]);
  }
  waveCount_ = (size[0] * size[1] * size[2] + launch.laneCount - 1) / launch.laneCount;
  engine_ = engineOfGroup(index);

  // An odd number of cache lines apart, the lanes' scratch does not compete for one cache set.
  const hsa_kernel_dispatch_packet_t& packet = launch.dispatch.packet;
  const u32 scratchStride = roundUp(packet.private_segment_size, kCacheLine) | kCacheLine;
  const size_t waveBytes = waveCount_ * sizeof(Wave);
  const size_t ldsBytes = roundUp(packet.group_segment_size, kCacheLine);
  u8* memory = memory_.reserve(waveBytes + ldsBytes + size_t{waveCount_} * launch.laneCount * scratchStride);
  waves_ = reinterpret_cast<Wave*>(memory);

  for (u32 n = 0; n < waveCount_; n++) {
    Wave& wave = *new (&waves_[n]) Wave;
    wave.state = WaveState::Running;
    wave.scc = wave.inTrapHandler = false;
    wave.mode = initialMode(launch.descriptor);
    wave.laneCount = LaneCount(launch.laneCount);
    wave.allLanes = kAllLanes >> (kLanes - launch.laneCount);
    wave.resumeAt = launch.entry;
    wave.checkpoint = launch.firstCheckpoint;
    wave.context = &context;
    wave.lds = memory + waveBytes;
    wave.ldsSize = packet.group_segment_size;
    wave.scratch = wave.lds + ldsBytes + size_t{n} * launch.laneCount * scratchStride;
    wave.scratchSize = packet.private_segment_size;
    wave.scratchStride = scratchStride;
    wave.groupId = id;
    wave.groupSize = size;
    wave.indexInGroup = n;
    wave.engine = engine_;
    wave.status = wave.trapStatus = wave.instructionBufferStatus = 0;
    setScalarRegisters(wave, launch, waveCount_);
    setWorkItemIds(wave, launch.descriptor, size);
  }
}

bool WorkGroup::takeTurn(CountsByUnit& counts) {
  Wave* const end = waves_ + waveCount_;
  for (u32 barriers = 0; barriers < kBarriersPerTurn; barriers++) {
    u32 ended = 0;
    u32 atBarrier = 0;
    for (Wave* wave = waves_; wave != end; wave++) {
      if (wave->state == WaveState::AtGlobalBarrier) pollGlobalBarrier(*wave);
      if (wave->state == WaveState::Running) run(*wave, spareCheckpoints_[wave->indexInGroup], counts);
      ended += wave->state == WaveState::Ended;
      atBarrier += wave->state == WaveState::AtBarrier;
    }
    if (ended == waveCount_) return true;
    if (ended + atBarrier < waveCount_) return false;
    for (Wave* wave = waves_; wave != end; wave++) {
      if (wave->state == WaveState::AtBarrier) wave->state = WaveState::Running;
    }
  }
  return false;
}

}  // namespace vgpu
