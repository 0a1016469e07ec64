#include "gpu/code/kernargs.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>

#include "common/guarded_memory.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/devices/memory_pools.h"

namespace hipx::gpu {
namespace {

UntilShutdown<std::map<size_t, std::vector<char*>>> freeBlocks;  // by size

void giveBack(char* block, size_t size) { (*freeBlocks.lock())[size].push_back(block); }

char* takeBlock(size_t size) {
  constexpr size_t kBlocksAtOnce = 64;
  if (const auto bySize = freeBlocks.lock(); !(*bySize)[size].empty()) {
    char* block = (*bySize)[size].back();
    (*bySize)[size].pop_back();
    return block;
  }
  auto* blocks = static_cast<char*>(allocateOnHost(kBlocksAtOnce * size, HostMemory::Uncached));
  for (size_t i = 1; blocks != nullptr && i < kBlocksAtOnce; i++) giveBack(blocks + i * size, size);
  return blocks;
}

std::optional<uint64_t> workOut(std::string_view kind, const hsa_kernel_dispatch_packet_t& packet,
                                uint32_t staticLds, const hsa_queue_t* queue) {
  if (kind == "hidden_none") return 0;
  if (kind == "hidden_grid_dims") return packet.setup & 3;
  if (kind == "hidden_queue_ptr") return reinterpret_cast<uintptr_t>(queue);
  if (kind == "hidden_dynamic_lds_size") return std::max(packet.group_segment_size, staticLds) - staticLds;

  const size_t axis = kind.back() - 'x';
  if (axis > 2) return {};
  const uint32_t grids[] = {packet.grid_size_x, packet.grid_size_y, packet.grid_size_z};
  const uint32_t groups[] = {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z};
  const uint32_t group = std::max(groups[axis], 1U);
  kind.remove_suffix(1);
  if (kind == "hidden_block_count_") return grids[axis] / group;
  if (kind == "hidden_group_size_") return group;
  if (kind == "hidden_remainder_") return grids[axis] % group;
  if (kind == "hidden_global_offset_") return 0;
  return {};
}

}  // namespace

bool canWorkOut(std::string_view kind) { return workOut(kind, {}, 0, nullptr).has_value(); }

bool needsOwnKernargs(const KernelDescription& original, const KernelDescription& replacement) {
  if (!original.hasMetadata || !replacement.hasMetadata) return false;
  const auto isMissing = [&](const KernelArgument& argument) {
    const KernelArgument* filled = original.hiddenArgument(argument.kind);
    return argument.kind != "hidden_none" && (filled == nullptr || filled->offset != argument.offset);
  };
  return replacement.kernargSize > original.kernargSize ||
         std::any_of(replacement.hiddenArguments.begin(), replacement.hiddenArguments.end(), isMissing);
}

bool rebuildKernargs(Submission& submission, const KernelDescription& original,
                     const KernelDescription& replacement) {
  constexpr size_t kBlockStep = 512;
  hsa_kernel_dispatch_packet_t& packet = submission.packet.dispatch;
  std::string old(original.kernargSize, '\0');
  if (!old.empty() && !readGuarded(old.data(), packet.kernarg_address, old.size())) return false;

  const size_t size = (replacement.kernargSize / kBlockStep + 1) * kBlockStep;
  char* block = takeBlock(size);
  if (block == nullptr) return false;
  std::memset(block, 0, size);
  const auto put = [&](const KernelArgument& argument, std::string_view bytes, size_t from) {
    if (argument.offset > size || from > bytes.size()) return;
    bytes.copy(block + argument.offset, std::min<size_t>(argument.size, size - argument.offset), from);
  };
  for (const KernelArgument& argument : replacement.arguments) put(argument, old, argument.offset);
  for (const KernelArgument& argument : replacement.hiddenArguments) {
    if (const KernelArgument* filled = original.hiddenArgument(argument.kind)) {
      put(argument, old, filled->offset);
    } else {
      const uint64_t value = workOut(argument.kind, submission.packet.asPlainDispatch(), original.ldsSize,
                                     submission.queue.handle)
                                 .value_or(0);
      put(argument, {reinterpret_cast<const char*>(&value), sizeof value}, 0);
    }
  }
  packet.kernarg_address = block;
  submission.whenEnded.push_back({[block, size](const DeviceTimes&) { giveBack(block, size); }});
  return true;
}

}  // namespace hipx::gpu
