// Stands in for the kernel driver behind /dev/kfd, for one process.
#pragma once

#include <deque>
#include <memory>

#include "driver/buffer.h"
#include "queues/scheduler.h"

namespace vgpu {

// Failures are thrown as kfd::Refusal.
class Driver {
 public:
  // Starts the driver on first use. A child of fork starts its own.
  static Driver& instance();
  static Driver* instanceIfStarted();

  int openControlDevice() { return file_.duplicate(); }
  int openRenderDevice(u32 gpuIndex);
  bool owns(int fd) const { return file_.isOpenAs(fd); }

  void serve(kfd::Request request, void* argument);

  // For libdrm.
  Gpu& gpuOfRenderDevice(int fd);
  u32 importDmaBuffer(int fd);
  std::shared_ptr<Buffer> buffer(u64 handle);

 private:
  Driver();

  Gpu& gpu(u32 id);
  void getApertures(kfd::GetApertures& request);
  void getClockCounters(kfd::ClockCounters& request);
  void setUpProfiling(kfd::Profiler& request);

  void allocate(kfd::AllocateMemory& request);
  void free(u64 handle);
  void map(kfd::MapMemory& request);
  void unmap(kfd::MapMemory& request);
  void exportDmaBuffer(kfd::ExportDmaBuffer& request);

  void createQueue(kfd::CreateQueue& request);
  void destroyQueue(u32 id);
  std::shared_ptr<Queue> queue(u32 id);

  BackingFile file_;
  Events events_;
  std::deque<Gpu> gpus_;
  Scheduler scheduler_;
  std::atomic<bool> runtimeEnabled_{false};

  std::mutex mutex_;  // for the members below
  std::map<int, Gpu*> renderDevices_;
  std::map<u64, std::shared_ptr<Buffer>> buffers_;
  u32 nextHandle_ = 1;
  std::map<u32, std::shared_ptr<Queue>> queues_;
};

}  // namespace vgpu
