#include "counters/pm4_engine.h"

namespace vgpu {
namespace {

using pm4::Opcode;

u32 leastOperands(Opcode opcode) {
  switch (opcode) {
    case Opcode::Nop:
    case Opcode::OnlyOnXccs:
    case Opcode::EventWrite: return 1;
    case Opcode::SetShaderRegister:
    case Opcode::SetConfigRegister: return 2;
    case Opcode::CopyData: return 5;
    case Opcode::AcquireMemory: return target().has(kRdna3Instructions) ? 7 : 6;
    default: refusePacket("PM4 command " + hexadecimal(static_cast<u32>(opcode)) + " is not modelled");
  }
}

template <class Visit>
void forEachCommand(const std::vector<u32>& words, Visit visit) {
  for (size_t at = 0; at < words.size();) {
    const u32 header = words[at++], count = pm4::operandCountOf(header);
    if (!pm4::isHeader(header) || count > words.size() - at || count < leastOperands(pm4::opcodeOf(header))) {
      refusePacket("a PM4 buffer holds the malformed command " + hexadecimal(header));
    }
    visit(pm4::opcodeOf(header), &words[at], count);
    at += count;
  }
}

u32 onlyXcc(u32 operand) {
  const u32 chosen = operand >> pm4::kFirstXccBit;
  for (u32 xcc = 0; xcc < target().xccCount; xcc++) {
    if (chosen == 1u << xcc) return xcc;
  }
  refusePacket("PM4 commands for the XCCs " + hexadecimal(chosen) +
               " are not modelled: name one that exists");
}

bool invalidatesInstructions(const u32* operands) {
  if (target().has(kRdna3Instructions)) return operands[6] & pm4::kInvalidateRdnaInstructionCache;
  return operands[0] & pm4::kInvalidateInstructionCache;
}

// For RDNA, AMD's aqlprofile writes to memory through the L2 cache.
u32 copyDestinationKind(const u32* operands) {
  const u32 kind = bitField(operands[0], 8, 4);
  return kind == pm4::kToL2Cache ? pm4::kToMemory : kind;
}

u64 copyDestination(const u32* operands) { return joinWords(operands[3], operands[4]); }
u32 configRegister(const u32* operands) { return pm4::kConfigRegisterBase + bitField(operands[0], 0, 16); }

}  // namespace

std::vector<u32> Pm4Engine::fetch(u64 address, u32 wordCount) const {
  std::vector<u32> words(wordCount);
  gpu_.memory.read(address, words.data(), wordCount * sizeof(u32), Access::Execute);
  return words;
}

void Pm4Engine::submit(const pm4::AqlPacket& packet) {
  if (!pm4::isHeader(packet.jumpHeader) || pm4::opcodeOf(packet.jumpHeader) != Opcode::IndirectBuffer) {
    refusePacket("a PM4 packet does not point to a command buffer");
  }
  const u64 address = joinWords(packet.addressLow & ~3u, packet.addressHigh);
  CommandBuffer buffer{address, fetch(address, bitField(packet.control, 0, 20))};
  forEachCommand(buffer.words, [&](Opcode opcode, const u32* operands, u32) {
    if (opcode == Opcode::EventWrite) buffer.waitsForKernels = true;
    if (opcode == Opcode::SetConfigRegister && configRegister(operands) == pm4::kCounterControl) {
      buffer.readsOrStopsCounters |= operands[1] & (pm4::kSample | pm4::kStop);
    }
    if (opcode == Opcode::CopyData && copyDestinationKind(operands) == pm4::kToMemory &&
        !buffer.firstOutput) {
      buffer.firstOutput = copyDestination(operands);
    }
  });
  for (const CommandBuffer& earlier : inFlight_) {
    if (buffer.firstOutput && buffer.firstOutput == earlier.firstOutput) {
      refusePacket("the counters' output buffer at " + hexadecimal(buffer.firstOutput) +
                   " was reused while in flight");
    }
  }
  inFlight_.push_back(std::move(buffer));
}

bool Pm4Engine::tryRunOldest(bool barrierBit, bool queueIsIdle) {
  if (inFlight_.empty()) refusePacket("a packet was changed after it was submitted");
  const CommandBuffer& buffer = inFlight_.front();
  if (buffer.readsOrStopsCounters && !barrierBit)
    refusePacket("a packet that reads or stops counters has no barrier bit");
  if (buffer.waitsForKernels && !queueIsIdle) return false;
  if (fetch(buffer.address, buffer.words.size()) != buffer.words) {
    refusePacket("the command buffer at " + hexadecimal(buffer.address) + " was changed while in flight");
  }
  u32 chosenXcc = 0;
  const u32* choiceEnd = buffer.words.data();
  forEachCommand(buffer.words, [&](Opcode opcode, const u32* operands, u32 count) {
    if (opcode != Opcode::OnlyOnXccs)
      return run(opcode, operands, count, operands < choiceEnd ? chosenXcc : 0);
    chosenXcc = onlyXcc(operands[0]);
    choiceEnd = operands + count + bitField(operands[0], 0, 14);
  });
  inFlight_.pop_front();
  return true;
}

void Pm4Engine::checkDispatch(bool barrierBit) const {
  if (startedCounters_ && !barrierBit) refusePacket("a counted dispatch has no barrier bit");
}

void Pm4Engine::run(Opcode opcode, const u32* operands, u32 operandCount, u32 xcc) {
  switch (opcode) {
    case Opcode::SetShaderRegister:
    case Opcode::SetConfigRegister: {
      const u32 base =
          opcode == Opcode::SetShaderRegister ? pm4::kShaderRegisterBase : pm4::kConfigRegisterBase;
      const u32 first = base + bitField(operands[0], 0, 16);
      for (u32 i = 1; i < operandCount; i++) writeRegister(first + i - 1, operands[i]);
      return;
    }
    case Opcode::CopyData: return copyData(operands, xcc);
    case Opcode::AcquireMemory:
      // ROCr 6.4 and later name the new code's range, in units of 256 bytes. Earlier ones name all memory.
      if (invalidatesInstructions(operands)) {
        gpu_.shader.invalidateInstructionCache(joinWords(operands[3], operands[4]) << 8,
                                               joinWords(operands[1], operands[2]) << 8);
      }
      return;
    default: return;
  }
}

void Pm4Engine::copyData(const u32* operands, u32 xcc) {
  const u32 from = bitField(operands[0], 0, 4), to = copyDestinationKind(operands);
  if (from == pm4::kFromImmediate && (to == pm4::kToRegister || to == pm4::kToCounter)) {
    return writeRegister(operands[3], operands[1]);
  }
  if ((from != pm4::kFromRegister && from != pm4::kFromCounter) || to != pm4::kToMemory) {
    refusePacket("the PM4 copy of kind " + hexadecimal(operands[0]) + " is not modelled");
  }
  const u64 address = copyDestination(operands);
  if (!gpu_.memory.find(address, Access::Write).uncached) {
    refusePacket("the counters' output buffer at " + hexadecimal(address) +
                 " is cached: take it from the kernarg pool");
  }
  const u32 wordCount = operands[0] & pm4::kCopy64Bits ? 2 : 1;
  for (u32 i = 0; i < wordCount; i++) {
    gpu_.memory.at<u32>(address + i * sizeof(u32)) = gpu_.counters.read(operands[1] + i, xcc);
  }
}

void Pm4Engine::writeRegister(u32 address, u32 value) {
  if (address == pm4::kQueueCountingEnable) {
    countingEnabled_ = value & 1;
    return;
  }
  gpu_.counters.write(address, value);
  if (address == pm4::kCounterControl) startedCounters_ = bitField(value, 0, 4) == pm4::kStart;
}

}  // namespace vgpu
