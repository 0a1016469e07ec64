#include "trace/selection.h"

#include <bitset>
#include <string>

#include "common/messages.h"
#include "common/text.h"
#include "gpu/calls/operations.h"

namespace hipx::trace {
namespace {

// A bit for each function, and then these.
enum : size_t { kKernels = attach::kMaxFunctions, kCopies, kFills, kAllocations, kBitCount };
using Bits = std::bitset<kBitCount>;

constexpr std::pair<std::string_view, gpu::Meaning> kMeanings[] = {
    {"@launch", gpu::Meaning::Launch}, {"@copy", gpu::Meaning::Copy}, {"@fill", gpu::Meaning::Fill},
    {"@alloc", gpu::Meaning::Alloc},   {"@free", gpu::Meaning::Free},
};

constexpr std::pair<std::string_view, size_t> kRecords[] = {
    {"@gpu-kernel", kKernels}, {"@gpu-copy", kCopies}, {"@gpu-fill", kFills}, {"@memory", kAllocations}};

// The groups of the build's own libraries must not take in an added one: "hip*" would match hipBLAS.
using Finder = std::vector<size_t> (*)(std::string_view patterns);

std::optional<Bits> bitsOfList(std::string_view patterns, Finder find = hooks::findFunctions);

std::optional<Bits> bitsOf(const std::vector<size_t>& functions) {
  Bits bits;
  for (const size_t index : functions) bits.set(index);
  return bits.any() ? std::optional(bits) : std::nullopt;
}

// Nothing if no added library has this group.
std::optional<Bits> bitsOfAdded(std::string_view group) {
  Bits bits;
  for (const attach::AddedLibrary& library : attach::addedLibraries()) {
    if (group != "@added" && group.substr(1) != library.name) continue;
    for (size_t at = 0; at < library.count; at++) bits.set(library.first + at);
  }
  return group == "@added" || bits.any() ? std::optional(bits) : std::nullopt;
}

std::optional<Bits> bitsOfOne(std::string_view pattern, Finder find) {
  if (pattern.substr(0, 1) != "@") return bitsOf(find(pattern));
  if (const std::optional<Bits> added = bitsOfAdded(pattern)) return added;
  if (pattern == "@gpu") return bitsOfList("@gpu-kernel,@gpu-copy,@gpu-fill");
  for (const auto& [name, patterns] : attach::kLibraryGroups) {
    if (name == pattern) return bitsOfList(patterns);
  }
  for (const auto& [name, meaning] : kMeanings) {
    if (name == pattern) return bitsOf(gpu::functionsThat(meaning));
  }
  for (const auto& [name, bit] : kRecords) {
    if (name == pattern) return Bits().set(bit);
  }
  const std::string advice = hooks::adviceOn(pattern);
  fail("there is no group %s%s", std::string(pattern).c_str(),
       advice.empty() ? "; `hipx trace --help` names them all" : advice.c_str());
  return std::nullopt;
}

std::optional<Bits> bitsOfList(std::string_view patterns, Finder find) {
  Bits chosen;
  const std::vector<std::string> parts = split(patterns, ',');
  for (const std::string& part : parts) {
    const std::string pattern = trimmed(part);
    const bool excludes = pattern[0] == '!';
    if (excludes && &part == parts.data()) chosen = bitsOfList(kDefaultSelection).value_or(Bits());
    const std::optional<Bits> bits = bitsOfOne(pattern.substr(excludes ? 1 : 0), find);
    if (!bits) return std::nullopt;
    chosen = excludes ? chosen & ~*bits : chosen | *bits;
  }
  return chosen;
}

}  // namespace

std::optional<Selection> parseSelection(std::string_view patterns) {
  const std::optional<Bits> bits = bitsOfList(patterns, hooks::findAnyFunctions);
  if (!bits) return std::nullopt;
  Selection selection{
      {}, bits->test(kKernels), bits->test(kCopies), bits->test(kFills), bits->test(kAllocations)};
  for (size_t index = 0; index < attach::functionCount(); index++) {
    if (bits->test(index)) selection.functions.push_back(index);
  }
  return selection;
}

}  // namespace hipx::trace
