#include "gpu/elf/kernel_table.h"

#include <algorithm>
#include <utility>

#include "common/text.h"
#include "gpu/elf/kernel_symbols.h"
#include "gpu/elf/msgpack.h"

namespace hipx::gpu::elf {
namespace {

constexpr std::string_view kDescriptorSuffix = ".kd";

std::optional<std::string_view> kernelOfDescriptor(std::string_view symbol) {
  if (!endsWith(symbol, kDescriptorSuffix) || symbol == kDescriptorSuffix) return std::nullopt;
  return symbol.substr(0, symbol.size() - kDescriptorSuffix.size());
}

// Version 2's amd_kernel_code_t has the same fields as the later descriptor, some in other places.
void readDescriptor(std::string_view bytes, bool isVersion2, KernelDescription& kernel) {
  constexpr uint16_t kWave32 = 1 << 10;
  constexpr uint16_t kDynamicStack = 1 << 11;
  const auto properties = readAt<uint16_t>(bytes, 56);
  kernel.ldsSize = readAt<uint32_t>(bytes, isVersion2 ? 64 : 0);
  kernel.scratchSize = readAt<uint32_t>(bytes, isVersion2 ? 60 : 4);
  kernel.kernargSize = readAt<uint32_t>(bytes, isVersion2 ? 72 : 8);
  kernel.entryOffset = readAt<int64_t>(bytes, 16);
  kernel.waveSize = (properties & kWave32) != 0 ? 32 : 64;
  kernel.usesDynamicStack = !isVersion2 && (properties & kDynamicStack) != 0;
  kernel.vgprBlocks = readAt<uint32_t>(bytes, 48) & 0x3f;
  kernel.sgprBlocks = readAt<uint32_t>(bytes, 48) >> 6 & 0xf;
  kernel.accumulatorOffset = isVersion2 ? 0 : readAt<uint32_t>(bytes, 44) & 0x3f;
}

Access accessNamed(std::string_view name) {
  if (name == "read_only") return Access::ReadOnly;
  if (name == "write_only") return Access::WriteOnly;
  return name == "read_write" ? Access::ReadWrite : Access::Unknown;
}

KernelArgument readArgument(MessagePack& reader) {
  KernelArgument argument;
  reader.forEachEntry([&](std::string_view key) {
    if (key == ".offset") argument.offset = reader.number();
    if (key == ".size") argument.size = reader.number();
    if (key == ".value_kind") argument.kind = reader.text();
    if (key == ".name") argument.name = reader.text();
    if (key == ".value_type") argument.valueType = reader.text();
    if (key == ".type_name") argument.typeName = reader.text();
    if (key == ".actual_access" || (key == ".access" && argument.access == Access::Unknown)) {
      argument.access = accessNamed(reader.text());
    }
  });
  return argument;
}

void readMetadata(MessagePack reader, KernelDescription& kernel) {
  const auto addArgument = [&] {
    KernelArgument argument = readArgument(reader);
    const bool isHidden = argument.kind.rfind("hidden_", 0) == 0;
    (isHidden ? kernel.hiddenArguments : kernel.arguments).push_back(std::move(argument));
  };
  reader.forEachEntry([&](std::string_view key) {
    if (key == ".args") reader.forEachElement(addArgument);
    if (key == ".kernarg_segment_size") kernel.kernargSize = reader.number();
    if (key == ".vgpr_count") kernel.vgprCount = reader.number();
    if (key == ".agpr_count") kernel.agprCount = reader.number();
    if (key == ".sgpr_count") kernel.sgprCount = reader.number();
    if (key == ".max_flat_workgroup_size") kernel.maxBlockSize = reader.number();
  });
  kernel.hasMetadata = true;
}

}  // namespace

KernelTable::KernelTable(Image image) : image_(std::move(image)) {
  for (const Symbol& symbol : image_.dynamicSymbols()) {
    if (!symbol.isDefined) continue;
    if (const auto name = kernelOfDescriptor(symbol.name)) {
      entries_.push_back({*name, symbol.address, false});
    } else if (symbol.type == kVersion2KernelSymbol) {
      entries_.push_back({symbol.name, symbol.address, true});
    }
  }
  std::sort(entries_.begin(), entries_.end(),
            [](const Entry& left, const Entry& right) { return left.address < right.address; });
  for (size_t i = 0; i < entries_.size(); i++) byName_.emplace(entries_[i].mangledName, i);
}

const KernelTable::Entry* KernelTable::at(uint64_t address) const {
  const auto found = std::partition_point(entries_.begin(), entries_.end(),
                                          [&](const Entry& entry) { return entry.address < address; });
  return found != entries_.end() && found->address == address ? &*found : nullptr;
}

const KernelTable::Entry* KernelTable::named(std::string_view mangledName) const {
  const auto found = byName_.find(mangledName);
  return found != byName_.end() ? &entries_[found->second] : nullptr;
}

void KernelTable::indexMetadata() {
  for (const std::string_view note : image_.metadata()) {
    MessagePack reader(note);
    const auto indexKernel = [&] {
      const std::string_view start = reader.rest();
      std::string_view symbol;
      reader.forEachEntry([&](std::string_view key) {
        if (key == ".symbol") symbol = reader.text();
      });
      const auto found = byName_.find(kernelOfDescriptor(symbol).value_or(symbol));
      if (found != byName_.end() && !reader.isDamaged()) entries_[found->second].metadata = start;
    };
    reader.forEachEntry([&](std::string_view key) {
      if (key == "amdhsa.kernels") reader.forEachElement(indexKernel);
    });
  }
}

KernelDescription KernelTable::describe(const Entry& entry) {
  KernelDescription kernel = describeWithoutName(entry);
  kernel.name = demangleKernel(entry.mangledName);
  return kernel;
}

KernelDescription KernelTable::describeWithoutName(const Entry& entry) {
  if (!std::exchange(isMetadataIndexed_, true)) indexMetadata();
  KernelDescription kernel;
  kernel.mangledName = entry.mangledName;
  readDescriptor(image_.from(entry.address), entry.isVersion2, kernel);
  if (!entry.metadata.empty()) readMetadata(MessagePack(entry.metadata), kernel);
  return kernel;
}

}  // namespace hipx::gpu::elf
