#include "driver/driver.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>

#include "driver/settings.h"
#include "driver/target_support.h"
#include "queues/aql_queue.h"
#include "queues/sdma_queue.h"

namespace vgpu {
namespace {

// The first version with which ROCr offers virtual memory management.
constexpr kfd::Version kVersion{1, 15};

// Never destroyed: the runtimes still call in from their exit handlers.
std::atomic<Driver*> startedDriver{nullptr};
std::mutex startMutex;

// As with the real driver, a child has no use of its parent's queues, memory or descriptors.
void forgetDriverOnFork() {
  pthread_atfork([] { startMutex.lock(); }, [] { startMutex.unlock(); },
                 [] {
                   startedDriver = nullptr;
                   startMutex.unlock();
                 });
}

template <class T>
T& as(void* argument) {
  if (!argument) throw kfd::Refusal{EFAULT};
  return *static_cast<T*>(argument);
}

template <class Map>
typename Map::mapped_type& lookUp(Map& map, typename Map::key_type key) {
  auto found = map.find(key);
  if (found == map.end()) throw kfd::Refusal{EINVAL};
  return found->second;
}

// What an exported buffer's file holds. Buffers cannot be shared with another process.
struct DmaBufferContents {
  pid_t process;
  u32 handle;
};

}  // namespace

Driver& Driver::instance() {
  static std::once_flag once;
  static bool usable = false;
  std::call_once(once, [] {
    forgetDriverOnFork();
    usable = settings().valid && runtimeKnowsTarget();
    if (usable) reportMissingCode();
  });
  std::lock_guard lock(startMutex);
  if (!usable) throw kfd::Refusal{EINVAL};
  if (!startedDriver) startedDriver = new Driver;
  return *startedDriver;
}

Driver* Driver::instanceIfStarted() { return startedDriver; }

Driver::Driver() {
  for (u32 index = 0; index < settings().gpuCount; index++) gpus_.emplace_back(index, file_, events_);
}

int Driver::openRenderDevice(u32 gpuIndex) {
  if (gpuIndex >= gpus_.size()) throw kfd::Refusal{ENOENT};
  int fd = file_.duplicate();
  std::lock_guard lock(mutex_);
  renderDevices_[fd] = &gpus_[gpuIndex];
  return fd;
}

Gpu& Driver::gpuOfRenderDevice(int fd) {
  std::lock_guard lock(mutex_);
  return *lookUp(renderDevices_, fd);
}

Gpu& Driver::gpu(u32 id) {
  if (id - kFirstGpuId >= gpus_.size()) throw kfd::Refusal{EINVAL};
  return gpus_[id - kFirstGpuId];
}

void Driver::serve(kfd::Request request, void* argument) {
  using kfd::Request;
  switch (request) {
    case Request::GetVersion: as<kfd::Version>(argument) = kVersion; return;
    case Request::GetApertures: return getApertures(as<kfd::GetApertures>(argument));
    case Request::GetClockCounters: return getClockCounters(as<kfd::ClockCounters>(argument));
    case Request::AcquireVm: {
      Gpu& acquired = gpu(as<kfd::AcquireVm>(argument).gpuId);
      acquired.shader.invalidateInstructionCache();  // a restarted runtime reuses addresses
      return acquired.trap.reset();
    }
    case Request::SetTrapHandler: {
      auto& handler = as<kfd::SetTrapHandler>(argument);
      return gpu(handler.gpuId).trap.set(handler.entry, handler.memory);
    }
    case Request::EnableRuntime: {
      auto& enable = as<kfd::EnableRuntime>(argument);
      runtimeEnabled_ = enable.mode & kfd::EnableRuntime::kEnable;
      // Or ROCr would ask for the waves' state after an error, to write a core file of its own.
      enable.capabilities = kfd::EnableRuntime::kDriverDumpsCore;
      return;
    }
    case Request::Profiler: return setUpProfiling(as<kfd::Profiler>(argument));
    case Request::SetXnackMode:
      if (as<i32>(argument) > 0) throw kfd::Refusal{EPERM};
      as<i32>(argument) = 0;
      return;

    case Request::AllocateMemory: return allocate(as<kfd::AllocateMemory>(argument));
    case Request::FreeMemory: return free(as<u64>(argument));
    case Request::MapMemory: return map(as<kfd::MapMemory>(argument));
    case Request::UnmapMemory: return unmap(as<kfd::MapMemory>(argument));
    case Request::ExportDmaBuffer: return exportDmaBuffer(as<kfd::ExportDmaBuffer>(argument));
    case Request::AvailableMemory: {
      auto& available = as<kfd::AvailableMemory>(argument);
      available.bytes = settings().vramBytes - gpu(available.gpuId).vramInUse;
      return;
    }

    case Request::CreateEvent: return events_.create(as<kfd::CreateEvent>(argument));
    case Request::DestroyEvent: return events_.destroy(as<u32>(argument));
    case Request::ResetEvent: return events_.reset(as<u32>(argument));
    case Request::SetEvent: return events_.raise(as<u32>(argument));
    case Request::WaitEvents: scheduler_.pollSoon(); return events_.wait(as<kfd::WaitEvents>(argument));

    case Request::CreateQueue: return createQueue(as<kfd::CreateQueue>(argument));
    case Request::DestroyQueue: return destroyQueue(as<u32>(argument));
    case Request::UpdateQueue: {
      auto& update = as<kfd::UpdateQueue>(argument);
      return queue(update.queueId)->setSuspended((update.percentage & 0xff) == 0);
    }
    case Request::AllocateQueueGws: {
      auto& gws = as<kfd::AllocateQueueGws>(argument);
      gws.first = 0;
      return queue(gws.queueId)->setCooperative(gws.count > 0);
    }

    // Nothing that these set is modelled, but the runtimes do not survive a refusal.
    case Request::SetMemoryPolicy:
    case Request::SetScratchBacking:
    case Request::GetTileConfig:
    case Request::SetCuMask: return;
  }
  throw kfd::Refusal{EINVAL};
}

void Driver::getApertures(kfd::GetApertures& request) {
  constexpr u64 kLastByte = 0xffffffff;
  // With the host's whole address space, the runtime takes GPU addresses from plain mmap.
  constexpr u64 kLowestAddress = 0x10000, kHighestAddress = (u64{1} << 47) - 1;
  for (u32 i = 0; i < request.count && i < gpus_.size(); i++) {
    request.apertures[i] = {
        kLdsAperture,   kLdsAperture + kLastByte, kScratchAperture, kScratchAperture + kLastByte,
        kLowestAddress, kHighestAddress,          gpus_[i].id,      0};
  }
  if (request.count == 0 || request.count > gpus_.size()) request.count = gpus_.size();
}

void Driver::getClockCounters(kfd::ClockCounters& request) {
  bool forCpu = request.gpuId == 0;
  GpuClock::Reading now = forCpu ? GpuClock::Reading{0, hostNanoseconds()} : gpu(request.gpuId).clock.read();
  request.gpu = now.ticks;
  request.cpu = request.system = now.hostNanoseconds;
  request.systemHz = kHostClockHz;
}

void Driver::setUpProfiling(kfd::Profiler& request) {
  using Operation = kfd::Profiler::Operation;
  switch (request.operation) {
    case Operation::Version: request.gpuIdOrVersion = 1; return;
    case Operation::Limiter: throw kfd::Refusal{EOPNOTSUPP};  // the virtual GPU has none
    case Operation::Counters: {
      const bool locks = request.enable != 0;
      if (gpu(request.gpuIdOrVersion).isLockedForProfiling.exchange(locks) == locks)
        throw kfd::Refusal{locks ? EALREADY : EINVAL};
      return logLine("profiler lock %s on GPU %u", locks ? "taken" : "released",
                     request.gpuIdOrVersion - kFirstGpuId);
    }
  }
  throw kfd::Refusal{EINVAL};
}

std::shared_ptr<Buffer> Driver::buffer(u64 handle) {
  std::lock_guard lock(mutex_);
  return lookUp(buffers_, handle);
}

void Driver::allocate(kfd::AllocateMemory& request) {
  std::lock_guard lock(mutex_);
  auto buffer = std::make_shared<Buffer>(request, gpu(request.gpuId), file_);
  request.handle = nextHandle_++;
  request.mmapOffset = buffer->mmapOffset();
  buffers_[request.handle] = buffer;
  logLine("allocate %" PRIu64 " bytes at %#" PRIx64 ", flags %#x", request.size, request.address,
          request.flags);
}

void Driver::free(u64 handle) {
  std::shared_ptr<Buffer> freed = buffer(handle);
  for (Gpu& gpu : gpus_) gpu.memory.unmap(freed->mapping().address, freed->mapping().host);
  std::lock_guard lock(mutex_);
  buffers_.erase(handle);
}

void Driver::map(kfd::MapMemory& request) {
  const Mapping mapping = buffer(request.handle)->mapping();
  if (mapping.address == 0) throw kfd::Refusal{EINVAL};
  for (; request.doneCount < request.gpuCount; request.doneCount++) {
    if (!gpu(request.gpuIds[request.doneCount]).memory.map(mapping)) throw kfd::Refusal{EINVAL};
  }
}

void Driver::unmap(kfd::MapMemory& request) {
  const Mapping mapping = buffer(request.handle)->mapping();
  for (; request.doneCount < request.gpuCount; request.doneCount++) {
    gpu(request.gpuIds[request.doneCount]).memory.unmap(mapping.address, mapping.host);
  }
}

void Driver::exportDmaBuffer(kfd::ExportDmaBuffer& request) {
  if (buffer(request.handle)->mmapOffset() == 0) throw kfd::Refusal{EPERM};
  DmaBufferContents contents{getpid(), static_cast<u32>(request.handle)};
  request.fd = memfd_create("hipx-vgpu-dmabuf", MFD_CLOEXEC);
  if (request.fd < 0) throw kfd::Refusal{errno};
  if (write(request.fd, &contents, sizeof contents) != sizeof contents) {
    close(request.fd);
    throw kfd::Refusal{ENOMEM};
  }
}

u32 Driver::importDmaBuffer(int fd) {
  DmaBufferContents contents;
  if (pread(fd, &contents, sizeof contents, 0) != sizeof contents || contents.process != getpid()) {
    throw kfd::Refusal{EINVAL};
  }
  return contents.handle;
}

std::shared_ptr<Queue> Driver::queue(u32 id) {
  std::lock_guard lock(mutex_);
  return lookUp(queues_, id);
}

void Driver::createQueue(kfd::CreateQueue& request) {
  Gpu& owner = gpu(request.gpuId);
  bool isPowerOfTwo = request.ringBytes != 0 && (request.ringBytes & (request.ringBytes - 1)) == 0;
  if (!isPowerOfTwo) throw kfd::Refusal{EINVAL};

  std::lock_guard lock(mutex_);
  u32 id = 0;
  while (queues_.count(id)) id++;
  u64 doorbellOffset = id * sizeof(u64);
  if (doorbellOffset >= owner.doorbellPage.size) throw kfd::Refusal{ENOMEM};
  auto* doorbell = reinterpret_cast<u64*>(owner.doorbellPage.host + doorbellOffset);

  std::shared_ptr<Queue> created;
  switch (request.type) {
    case kfd::QueueType::Aql:
      created = std::make_shared<AqlQueue>(owner, request, doorbell, runtimeEnabled_);
      break;
    case kfd::QueueType::Sdma:
    case kfd::QueueType::SdmaXgmi: created = std::make_shared<SdmaQueue>(owner, request, doorbell); break;
    default: throw kfd::Refusal{EINVAL};
  }
  scheduler_.add(*created);
  queues_[id] = created;
  request.queueId = id;
  request.doorbellOffset = owner.doorbellPage.offset + doorbellOffset;
}

void Driver::destroyQueue(u32 id) {
  scheduler_.remove(*queue(id));
  std::lock_guard lock(mutex_);
  queues_.erase(id);
}

}  // namespace vgpu
