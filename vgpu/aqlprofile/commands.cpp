#include "aqlprofile/commands.h"

#include <algorithm>
#include <stdexcept>

namespace vgpu::aqlprofile {
namespace {

using pm4::Opcode;

constexpr u32 kEverywhere = pm4::kAllEngines | pm4::kAllInstances | pm4::kAllArrays;

void append(Commands& commands, Opcode opcode, std::initializer_list<u32> operands) {
  commands.push_back(pm4::makeHeader(opcode, operands.size()));
  commands.insert(commands.end(), operands);
}

void setRegister(Commands& commands, u32 address, u32 value) {
  append(commands, Opcode::SetConfigRegister, {address - pm4::kConfigRegisterBase, value});
}

void setQueueCounting(Commands& commands, bool enable) {
  append(commands, Opcode::SetShaderRegister, {pm4::kQueueCountingEnable - pm4::kShaderRegisterBase, enable});
}

void waitForKernels(Commands& commands) { append(commands, Opcode::EventWrite, {pm4::kWaitForKernels}); }

void copyRegister(Commands& commands, u32 address, u64 to) {
  constexpr u32 kStreamingAtBothEnds = 1 << 13 | 1 << 25;
  constexpr u32 kKind = pm4::kFromRegister | pm4::kToMemory << 8 | kStreamingAtBothEnds;
  append(commands, Opcode::CopyData, {kKind, address, 0, u32(to), u32(to >> 32)});
}

void flushCaches(Commands& commands, u64 address, u64 size) {
  constexpr u32 kAllCaches = 0x28c40000, kLineBytes = 256, kPollInterval = 16;
  const u32 lines = (address % kLineBytes + size + kLineBytes - 1) / kLineBytes;
  if (target().has(kRdna3Instructions)) {
    constexpr u32 kWriteBackL2 = 1 << 15;
    return append(commands, Opcode::AcquireMemory,
                  {0, lines, 0, u32(address >> 8), u8(address >> 40), kPollInterval, kWriteBackL2});
  }
  append(commands, Opcode::AcquireMemory,
         {kAllCaches, lines, 0, u32(address >> 8), u8(address >> 40), kPollInterval});
}

void selectEvent(Commands& commands, const Counter& counter) {
  constexpr u32 kAllSimdsAndCaches = 0x0f0ff000, kAllUnits = 0xffffffff, kAllStagesAndProcesses = 0xffff0057;
  const u32 select = counter.block.firstSelect + counter.number * counter.block.selectStride();
  setRegister(commands, pm4::kEngineChoice, kEverywhere);
  if (counter.block.isNarrow()) {
    constexpr u32 kComputeAndGraphicsStages = 0x57, kAllProcesses = 0x1ffff;
    setRegister(commands, pm4::kSqProcesses, kAllProcesses);
    setRegister(commands, select, counter.event.counter_id);
    setRegister(commands, pm4::kSqStages, kComputeAndGraphicsStages);
  } else if (&counter.block == &pm4::kSq) {
    setRegister(commands, select, kAllSimdsAndCaches | counter.event.counter_id);
    setRegister(commands, pm4::kSqUnitMask, kAllUnits);
    setRegister(commands, pm4::kSqStages, kAllStagesAndProcesses);
  } else {
    setRegister(commands, select, counter.event.counter_id);
  }
}

// Moves `next` past what it writes.
Commands readOneXcc(const std::vector<Counter>& counters, u64& next) {
  Commands commands;
  setRegister(commands, pm4::kEngineChoice, kEverywhere);
  waitForKernels(commands);
  for (const Counter& counter : counters) {
    const u32 low = counter.block.firstValue + counter.number * counter.block.valueStride;
    setRegister(commands, pm4::kEngineChoice, kEverywhere);
    for (u32 sample = 0; sample < counter.sampleCount; sample++, next += sizeof(u64)) {
      const u32 arrays = target().arraysPerEngine;
      const u32 array = arrays == 1 ? pm4::kAllInstances | pm4::kAllArrays : sample % arrays << 8;
      const u32 oneEngine = array | sample / arrays << 16;
      setRegister(commands, pm4::kEngineChoice, counter.block.inEveryEngine ? oneEngine : kEverywhere);
      copyRegister(commands, low, next);
      if (!counter.block.isNarrow()) copyRegister(commands, low + 1, next + sizeof(u32));
    }
  }
  setRegister(commands, pm4::kEngineChoice, kEverywhere);
  return commands;
}

}  // namespace

const pm4::Block* findBlock(const Event& event) {
  if (event.block_index != 0) return nullptr;
  if (event.block_name == HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ) return &pm4::kSq;
  if (event.block_name == HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_GRBM) return &pm4::kGrbm;
  return nullptr;
}

std::vector<Counter> assignCounters(const Profile& profile) {
  if (profile.type != HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC) {
    throw std::invalid_argument("the virtual GPU has counters, but no thread trace");
  }
  std::vector<Counter> counters;
  for (u32 i = 0; i < profile.event_count; i++) {
    const Event& event = profile.events[i];
    const pm4::Block* block = findBlock(event);
    if (!block) throw std::invalid_argument(kUnknownBlock);
    if (event.counter_id >> block->eventBits) {
      throw std::invalid_argument(block->name + (" has no event " + std::to_string(event.counter_id)));
    }
    const u32 number = std::count_if(counters.begin(), counters.end(),
                                     [&](const Counter& other) { return &other.block == block; });
    if (number == block->counterCount) {
      throw std::invalid_argument("the virtual GPU has only " + std::to_string(number) + " counters in " +
                                  block->name);
    }
    counters.push_back({event, *block, number, block->inEveryEngine ? target().arraysPerXcc() : 1});
  }
  return counters;
}

Commands startCommands(const std::vector<Counter>& counters) {
  Commands commands;
  waitForKernels(commands);
  setRegister(commands, pm4::kEngineChoice, kEverywhere);
  if (!target().has(kNarrowCounters)) setRegister(commands, pm4::kCounterClock, 1);
  setRegister(commands, pm4::kCounterControl, pm4::kReset);
  for (const Counter& counter : counters) selectEvent(commands, counter);
  setRegister(commands, pm4::kEngineChoice, kEverywhere);
  setQueueCounting(commands, true);
  setRegister(commands, pm4::kCounterControl, pm4::kReset);
  setRegister(commands, pm4::kCounterControl, pm4::kStart);
  waitForKernels(commands);
  return commands;
}

Commands readCommands(const std::vector<Counter>& counters, u64 outputAddress) {
  Commands commands;
  setRegister(commands, pm4::kCounterControl, pm4::kStart | pm4::kSample);
  u64 next = outputAddress;
  for (u32 xcc = 0; xcc < target().xccCount; xcc++) {
    const Commands reads = readOneXcc(counters, next);
    if (target().xccCount > 1) {
      append(commands, Opcode::OnlyOnXccs,
             {1u << (pm4::kFirstXccBit + xcc) | static_cast<u32>(reads.size())});
    }
    commands.insert(commands.end(), reads.begin(), reads.end());
  }
  flushCaches(commands, outputAddress, next - outputAddress);
  return commands;
}

Commands stopCommands() {
  Commands commands;
  setRegister(commands, pm4::kEngineChoice, kEverywhere);
  setRegister(commands, pm4::kCounterControl, pm4::kStop);
  if (!target().has(kNarrowCounters)) setRegister(commands, pm4::kCounterClock, 0);
  waitForKernels(commands);
  return commands;
}

Commands enableCommands(bool enable) {
  Commands commands;
  setQueueCounting(commands, enable);
  return commands;
}

}  // namespace vgpu::aqlprofile
