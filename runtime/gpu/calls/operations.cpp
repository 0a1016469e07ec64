#include "gpu/calls/operations.h"

#include <algorithm>
#include <hipx/generated/api.hpp>

#include "gpu/calls/configured_launch.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using hooks::real;

struct EndRoles {
  Role address, host, symbol, array, type, operand, pitch, rows, x, column, y, z;
};
constexpr EndRoles kDestination{Role::Dst,     Role::DstHost,    Role::DstSymbol, Role::DstArray,
                                Role::DstType, Role::DstOperand, Role::DstPitch,  Role::DstRows,
                                Role::DstX,    Role::DstColumn,  Role::DstY,      Role::DstZ};
constexpr EndRoles kSource{Role::Src,     Role::SrcHost,    Role::SrcSymbol, Role::SrcArray,
                           Role::SrcType, Role::SrcOperand, Role::SrcPitch,  Role::SrcRows,
                           Role::SrcX,    Role::SrcColumn,  Role::SrcY,      Role::SrcZ};

// hipMemcpyOperandTypeArray, which older headers lack.
constexpr uint64_t kArrayOperand = 2;

std::optional<Allocation> arrayAt(const Operands& operands, const EndRoles& end) {
  const uint64_t handle = operands.get(end.array);
  if (handle == 0 || operands.get(end.type, hipMemoryTypeArray) != hipMemoryTypeArray ||
      operands.get(end.operand, kArrayOperand) != kArrayOperand) {
    return {};
  }
  return arrayWithHandle(handle).value_or(Allocation{handle, 0, 0, -1, MemoryKind::Array});
}

uint64_t startOf(const Operands& operands, const EndRoles& end) {
  if (!operands.has(end.symbol)) {
    const bool isHost = operands.has(end.type) && operands.get(end.type) == hipMemoryTypeHost;
    return operands.get(isHost ? end.host : end.address);
  }
  const hooks::HiddenCalls hidden;
  void* address = nullptr;
  (void)real<api::hipGetSymbolAddress>()(&address, operands.pointer<void*>(end.symbol));
  return reinterpret_cast<uint64_t>(address);
}

Region linearRegion(const Operands& operands, const EndRoles& end, const Transfer& shape,
                    uint64_t elementSize) {
  const uint64_t pitch = operands.get(end.pitch) * (operands.has(end.operand) ? elementSize : 1);
  const uint64_t rows = operands.get(end.rows);
  Region region;
  region.pitch = pitch != 0 ? pitch : shape.width;
  region.slicePitch = region.pitch * (rows != 0 ? rows : shape.height);
  const uint64_t start = startOf(operands, end);
  if (start == 0) return region;
  region.address = start + operands.get(end.x) + operands.get(end.column) +
                   operands.get(end.y) * region.pitch + operands.get(end.z) * region.slicePitch;
  region.allocation = allocationAt(region.address).value_or(Allocation{});
  return region;
}

uint8_t arrayElementSize(const Operands& operands) {
  if (!operands.has(Role::Format)) {
    return (operands.get(Role::BitsX) + operands.get(Role::BitsY) + operands.get(Role::BitsZ) +
            operands.get(Role::BitsW)) /
           8;
  }
  const uint64_t channels = operands.get(Role::Channels);
  switch (operands.get(Role::Format)) {
    case HIP_AD_FORMAT_UNSIGNED_INT8:
    case HIP_AD_FORMAT_SIGNED_INT8: return channels;
    case HIP_AD_FORMAT_UNSIGNED_INT16:
    case HIP_AD_FORMAT_SIGNED_INT16:
    case HIP_AD_FORMAT_HALF: return 2 * channels;
    default: return 4 * channels;
  }
}

Allocation describeWithRowsOf(uint64_t rowBytes, const Operands& operands) {
  Allocation allocation;
  allocation.kind = operands.traits().memory;
  allocation.device = deviceOf(streamOf(operands));
  allocation.isStreamOrdered = operands.traits().isAsync;
  allocation.size =
      operands.get(Role::Size, rowBytes * operands.get(Role::Height) * operands.get(Role::Depth, 1));
  if (allocation.kind == MemoryKind::Array) {
    const auto atLeastOne = [&](Role role) { return std::max<uint64_t>(operands.get(role), 1); };
    allocation.elementSize = arrayElementSize(operands);
    allocation.size = allocation.elementSize * operands.get(Role::Columns) * atLeastOne(Role::Height) *
                      atLeastOne(Role::Depth);
  }
  return allocation;
}

}  // namespace

std::vector<size_t> functionsThat(Meaning meaning) {
  std::vector<size_t> functions;
  for (size_t index = 0; index < release::kFunctionCount; index++) {
    if (kFunctionTraits[index] != nullptr && kFunctionTraits[index]->meaning == meaning)
      functions.push_back(index);
  }
  return functions;
}

void trackOperations() {
  trackAllocations();
  trackConfiguredLaunches();
}

Stream streamOf(const Operands& operands) {
  if (isConfiguredLaunch(operands)) return configuredLaunch().launch.stream;
  auto* stream = operands.pointer<Stream>(Role::Stream);
  return stream == nullptr && operands.traits().isPerThread ? hipStreamPerThread : stream;
}

int deviceOf(Stream stream) {
  const hooks::HiddenCalls hidden;
  // The default streams always belong to the current device.
  if (!isDefaultStream(stream)) return std::max(real<api::hipGetStreamDeviceId>()(stream), -1);
  int device = -1;
  (void)real<api::hipGetDevice>()(&device);
  return device;
}

CurrentDevice::CurrentDevice(int device) {
  const int current = deviceOf(nullptr);
  if (device >= 0 && device != current && real<api::hipSetDevice>()(device) == hipSuccess)
    previous_ = current;
}

CurrentDevice::~CurrentDevice() {
  if (previous_ >= 0) (void)real<api::hipSetDevice>()(previous_);
}

Launch describeLaunch(const Operands& operands) {
  Launch launch;
  if (isConfiguredLaunch(operands)) {
    launch = configuredLaunch().launch;
    launch.hostFunction = operands.pointer<const void*>(Role::HostFunction);
    return launch;
  }
  launch.hostFunction = operands.pointer<const void*>(Role::HostFunction);
  launch.function = operands.pointer<hipFunction_t>(Role::Function);
  for (int axis = 0; axis < 3; axis++) {
    const uint64_t block = launch.block[axis] = operands.get(Role::BlockX + axis);
    const uint64_t threads = operands.get(Role::ThreadsX + axis);
    launch.grid[axis] =
        threads != 0 && block != 0 ? (threads + block - 1) / block : operands.get(Role::GridX + axis);
    if (threads != 0 && block != 0) launch.lacking[axis] = launch.grid[axis] * block - threads;
  }
  launch.dynamicLds = operands.get(Role::Lds);
  launch.stream = streamOf(operands);
  return launch;
}

Transfer describeTransfer(const Operands& operands) {
  const FunctionTraits& traits = operands.traits();
  const std::optional<Allocation> toArray = arrayAt(operands, kDestination);
  const std::optional<Allocation> fromArray = arrayAt(operands, kSource);
  const std::optional<Allocation>& array = toArray ? toArray : fromArray;
  const uint64_t elementSize = array ? array->elementSize : traits.elementSize;

  Transfer transfer;
  transfer.width = operands.get(Role::Width, operands.get(Role::Columns) * elementSize);
  transfer.height = operands.get(Role::Height, 1);
  transfer.depth = operands.get(Role::Depth, 1);
  const auto regionOf = [&](const std::optional<Allocation>& endArray, const EndRoles& end) {
    return endArray ? Region{0, 0, 0, *endArray} : linearRegion(operands, end, transfer, elementSize);
  };
  transfer.destination = regionOf(toArray, kDestination);
  if (traits.meaning == Meaning::Copy) {
    transfer.source = regionOf(fromArray, kSource);
  } else {
    transfer.valueSize = traits.elementSize;
    transfer.value = operands.get(Role::Value) & ((uint64_t{1} << 8 * transfer.valueSize) - 1);
  }
  return transfer;
}

Allocation describeRequest(const Operands& operands) {
  return describeWithRowsOf(operands.get(Role::Width), operands);
}

Allocation describeAllocation(const Operands& operands) {
  Allocation allocation = describeWithRowsOf(operands.get(Role::Pitch), operands);
  allocation.address = operands.get(Role::Address);
  return allocation;
}

Allocation describeFree(const Operands& operands) {
  const uint64_t address = operands.get(Role::Address);
  const bool isArray = operands.traits().memory == MemoryKind::Array;
  std::optional<Allocation> known = isArray ? arrayWithHandle(address) : allocationAsMade(address);
  if (!known && !isArray) known = allocationAt(address);
  return known && known->address == address ? *known : Allocation{address};
}

}  // namespace hipx::gpu
