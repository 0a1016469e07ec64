#include "counters/counter_bank.h"

#include <utility>

#include "common/clock.h"

namespace vgpu {
namespace {

constexpr u32 kGrbmCount = 0, kGrbmGuiActive = 2;

// What feeds an SQ event, or null.
u64 ExecutionCounts::* sqSource(u32 event) {
  const SqEvents& events = target().sqEvents;
  const std::pair<u32, u64 ExecutionCounts::*> sources[] = {
      {events.waves, &ExecutionCounts::waves},
      {events.vectorAlu, &ExecutionCounts::vectorAlu},
      {events.vectorMemoryWrites, &ExecutionCounts::vectorMemoryWrites},
      {events.vectorMemoryReads, &ExecutionCounts::vectorMemoryReads},
      {events.scalarAlu, &ExecutionCounts::scalarAlu},
      {events.scalarMemory, &ExecutionCounts::scalarMemory},
      {events.flat, &ExecutionCounts::flat},
      {events.lds, &ExecutionCounts::lds}};
  for (const auto& [number, source] : sources) {
    if (number == event && number != 0) return source;
  }
  return nullptr;
}

// The instructions during which an SQ event's level is raised by one, or null. Each takes four cycles.
u64 ExecutionCounts::* levelSource(u32 event) {
  if (event == 0) return nullptr;
  if (event == target().sqLevels.waves) return &ExecutionCounts::instructions;
  return event == target().sqLevels.ldsInstructions ? &ExecutionCounts::lds : nullptr;
}

// How often in four cycles an SQ event adds the level of the counter before it. 0 for other events.
u32 additionsOf(u32 event) {
  if (event == 0) return 0;
  return event == target().sqLevels.addEveryCycle         ? 4
         : event == target().sqLevels.addEveryFourthCycle ? 1
                                                          : 0;
}

[[noreturn]] void refuseRegister(u32 address) {
  refusePacket("register " + hexadecimal(address) +
               " is not modelled: only the SQ and GRBM blocks have counters");
}

[[noreturn]] void refuseEvent(const pm4::Block& block, u32 event) {
  refusePacket("event " + std::to_string(event) + " of the " + block.name + " counter block is not modelled");
}

}  // namespace

void CounterBank::write(u32 address, u32 value) {
  const u32 sqSelect = address - pm4::kSq.firstSelect, stride = pm4::kSq.selectStride();
  if (u32 number = sqSelect / stride; number < pm4::kSq.counterCount && sqSelect % stride == 0) {
    const u32 event = bitField(value, 0, pm4::kSq.eventBits);
    if (!sqSource(event) && !levelSource(event) && !additionsOf(event)) refuseEvent(pm4::kSq, event);
    sq_[number].event = event;
    return;
  }
  if (u32 number = address - pm4::kGrbm.firstSelect; number < pm4::kGrbm.counterCount) {
    const u32 event = bitField(value, 0, pm4::kGrbm.eventBits);
    if (event != kGrbmCount && event != kGrbmGuiActive) refuseEvent(pm4::kGrbm, event);
    grbm_[number].event = event;
    return;
  }
  switch (address) {
    case pm4::kCounterControl: return control(value);
    case pm4::kEngineChoice: engineChoice_ = value; return;
    case pm4::kSqStages: sqStages_ = value; return;
    case pm4::kSqProcesses:
    case pm4::kSqUnitMask:
    case pm4::kCounterClock: return;
    default: refuseRegister(address);
  }
}

u32 CounterBank::sqEvent(u32 number) const { return sq_.count(number) ? sq_.at(number).event : 0; }

// A level and the counter that adds it up are modelled only together.
void CounterBank::checkLevels(u32 number) const {
  const u32 event = sqEvent(number);
  if (levelSource(event) && !additionsOf(sqEvent(number + 1))) refuseEvent(pm4::kSq, event);
  if (additionsOf(event) && !levelSource(sqEvent(number - 1)))
    refusePacket("an accumulating SQ event is modelled only in the counter after a level");
}

void CounterBank::control(u32 value) {
  countCycles();
  const u32 state = bitField(value, 0, 4);
  const bool samples = value & pm4::kSample;
  if (samples && !counting_) refusePacket("counters were read while they were not started");
  if (!samples && counting_ && state != pm4::kStop) {
    refusePacket("counters were started a second time: a GPU has one set, which all its queues share");
  }
  for (auto* block : {&sq_, &grbm_}) {
    for (auto& [number, counter] : *block) {
      if (samples) counter.sampled = counter.live;
      if (state == pm4::kReset) counter = {counter.event};
    }
  }
  counting_ = state == pm4::kStart;
}

u32 CounterBank::read(u32 address, u32 xcc) const {
  for (auto [block, counters] : {std::pair{&pm4::kSq, &sq_}, std::pair{&pm4::kGrbm, &grbm_}}) {
    const u32 number = (address - block->firstValue) / block->valueStride;
    const u32 half = (address - block->firstValue) % block->valueStride;
    if (number >= block->counterCount || half > !block->isNarrow()) continue;

    auto counter = counters->find(number);
    if (counter == counters->end())
      refusePacket(std::string("a counter of ") + block->name + " was read with no event");
    if (block == &pm4::kSq) checkLevels(number);
    const bool chosen = block->inEveryEngine && !(engineChoice_ & pm4::kAllEngines);
    const u32 engine = chosen ? bitField(engineChoice_, 16, 8) : 0;
    if (engine >= target().enginesPerXcc) refusePacket("there is no shader engine " + std::to_string(engine));
    const u32 array = chosen && !(engineChoice_ & pm4::kAllArrays) ? bitField(engineChoice_, 8, 8) : 0;
    if (array >= target().arraysPerEngine) refusePacket("there is no shader array " + std::to_string(array));
    // GRBM counts the same cycles in every XCC, so they are kept once.
    const u32 place =
        block->inEveryEngine ? xcc * target().arraysPerXcc() + engine * target().arraysPerEngine + array : 0;
    return counter->second.sampled[place] >> 32 * half;
  }
  refuseRegister(address);
}

void CounterBank::kernelStarted() {
  countCycles();
  runningKernels_++;
}

void CounterBank::kernelEnded(const CountsByEngine& counts) {
  countCycles();
  runningKernels_--;
  if (!counting_ || !(sqStages_ & pm4::kSqComputeStage)) return;
  for (auto& [number, counter] : sq_) {
    const u32 additions = additionsOf(counter.event);
    const auto source = additions ? levelSource(sqEvent(number - 1)) : sqSource(counter.event);
    if (!source) continue;  // a level is back at 0 when its kernel ends
    for (u32 engine = 0; engine < kMaxShaderEngines; engine++) {
      counter.live[engine] += counts[engine].*source * (additions ? additions : 1);
    }
  }
}

void CounterBank::countCycles() {
  const u64 now = hostNanoseconds();
  const u64 elapsed = now - std::exchange(cyclesCountedUntil_, now);
  if (!counting_) return;
  for (auto& [number, counter] : grbm_) {
    if (counter.event == kGrbmCount || runningKernels_ > 0)
      counter.live[0] += elapsed * kEngineClockMhz / 1000;
  }
}

}  // namespace vgpu
