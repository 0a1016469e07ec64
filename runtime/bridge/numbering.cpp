#include "bridge/numbering.h"

#include "bridge/natives.h"
#include "common/gaps.h"

namespace hipx::bridge {
namespace {

struct Range {
  size_t firstIndex;
  size_t firstNumber;
  size_t count;  // 0 if the host does not know them
};

// By library. The first stands for all of the build's.
Range ranges[attach::kMaxLibraries];

// The host works out the same from its schema. With it equal, positions in the tables mean the same.
uint64_t digestOfBuild() {
  constexpr uint64_t kMultiplier = 0x100000001b3;
  uint64_t digest = 0;
  const auto add = [&](const char* name, uint64_t layoutHash) {
    uint32_t nameHash = 0;
    for (; *name != 0; name++) nameHash = nameHash * 31 + static_cast<unsigned char>(*name);
    digest = digest * kMultiplier + nameHash + layoutHash;
  };
  for (const hooks::Function& function : hooks::kFunctions) add(function.name, function.layout_hash);
  for (size_t i = 0; i < kNativeCount; i++) add(kNatives[i].name, kNatives[i].layoutHash);
  return digest;
}

Range findRange(const Channel& channel, uint64_t digest, size_t firstIndex, size_t count) {
  for (const FunctionSet& set : channel.functionSets) {
    if (set.digest == digest && set.first + count <= kMaxFunctions) return {firstIndex, set.first, count};
  }
  return {};
}

}  // namespace

bool learnNumbering(const Channel& channel) {
  ranges[0] = findRange(channel, digestOfBuild(), 0, release::kFunctionCount);
  if (ranges[0].count == 0) return false;
  for (const attach::AddedLibrary& added : attach::addedLibraries()) {
    Range& range = ranges[static_cast<size_t>(added.library)];
    range = findRange(channel, added.digest, added.first, added.count);
    if (range.count == 0)
      reportGap(HIPX_GAP_HOOKS, "TypeScript hooks do not see %s, which was added after they loaded",
                added.name);
  }
  return true;
}

uint32_t numberOfBuild() { return ranges[0].firstNumber; }

uint16_t numberOf(const hooks::Function& function) {
  const Range& range = ranges[static_cast<size_t>(function.addedLibrary)];
  return static_cast<uint16_t>(function.index - range.firstIndex + range.firstNumber);
}

std::optional<size_t> indexOfNumber(uint64_t number) {
  for (const Range& range : ranges) {
    if (number - range.firstNumber < range.count) return number - range.firstNumber + range.firstIndex;
  }
  return std::nullopt;
}

std::vector<size_t> functionsIn(const Subscription::Terms& terms) {
  std::vector<size_t> functions;
  for (const Range& range : ranges) {
    for (size_t at = 0; at < range.count; at++) {
      const size_t number = range.firstNumber + at;
      if ((terms.functions[number / 8] >> number % 8 & 1) != 0) functions.push_back(range.firstIndex + at);
    }
  }
  return functions;
}

}  // namespace hipx::bridge
