// A second open of /dev/kfd, for what HSA has no call for.
#pragma once

#include <sys/ioctl.h>
#include <sys/mman.h>

#include <fstream>

#include "hsa_device.h"

class Kfd {
 public:
  static constexpr uint32_t kExecutable = 1u << 30, kWritable = 1u << 31;

  explicit Kfd(const Device& device) : fd_(open("/dev/kfd", O_RDWR)) {
    uint32_t node;
    OK(hsa_agent_get_info(device.gpu, HSA_AGENT_INFO_NODE, &node));
    CHECK(std::ifstream("/sys/class/kfd/kfd/topology/nodes/" + std::to_string(node) + "/gpu_id") >> gpuId_);
  }

  // A page at the same address on both sides, with these rights on the GPU. The next page is not mapped
  // there.
  uint32_t* mapPage(uint32_t rights) const {
    constexpr uint32_t kUserPointer = 1 << 2;
    void* page = mmap(nullptr, 2 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct {
      void* address;
      uint64_t size, handle;
      void* host;
      uint32_t gpuId, flags;
    } allocation{page, kPage, 0, page, gpuId_, kUserPointer | rights};
    CHECK(ioctl(fd_, _IOWR('K', 0x16, allocation), &allocation) == 0);
    struct {
      uint64_t handle;
      const uint32_t* gpuIds;
      uint32_t count, done;
    } mapping{allocation.handle, &gpuId_, 1, 0};
    CHECK(ioctl(fd_, _IOWR('K', 0x18, mapping), &mapping) == 0);
    return static_cast<uint32_t*>(page);
  }

  void setTrapHandler(uint64_t entry, void* memory) const {
    struct {
      uint64_t entry;
      void* memory;
      uint32_t gpuId, padding;
    } handler{entry, memory, gpuId_, 0};
    CHECK(ioctl(fd_, _IOW('K', 0x13, handler), &handler) == 0);
  }

  // With a ring of one page. Returns its doorbell.
  uint64_t* createSdmaQueue(void* ring, uint64_t* writePosition, uint64_t* readPosition) const {
    constexpr uint64_t kDoorbellPage = 8192;
    struct {
      void *ring, *writePosition, *readPosition;
      uint64_t doorbellOffset;
      uint32_t ringBytes, gpuId, type, percentage, rest[10];
    } queue{ring, writePosition, readPosition, 0, kPage, gpuId_, 1, 100, {}};
    CHECK(ioctl(fd_, _IOWR('K', 0x02, queue), &queue) == 0);
    const uint64_t slot = queue.doorbellOffset % kDoorbellPage;
    void* page = mmap(nullptr, kDoorbellPage, PROT_WRITE, MAP_SHARED, fd_, queue.doorbellOffset - slot);
    CHECK(page != MAP_FAILED);
    return static_cast<uint64_t*>(page) + slot / sizeof(uint64_t);
  }

  struct Clocks {
    uint64_t gpu, cpu, system, systemHz;
    uint32_t gpuId, padding;
  };

  bool readClocks(Clocks& clocks) const {
    clocks.gpuId = gpuId_;
    return ioctl(fd_, _IOWR('K', 0x05, clocks), &clocks) == 0;
  }

 private:
  int fd_;
  uint32_t gpuId_;
};
