#include "gpu/counters/profiler_lock.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <set>

#include "common/guarded.h"
#include "common/messages.h"
#include "gpu/devices/driver_nodes.h"

namespace hipx::gpu::counters {
namespace {

// KFD's profiler ioctl, which few systems' <linux/kfd_ioctl.h> has.
class ProfilerIoctl {
 public:
  enum Operation : uint32_t { kCounters = 0, kVersion = 2, kLimiter = 3 };

  ProfilerIoctl() : descriptor_(open("/dev/kfd", O_RDWR | O_CLOEXEC)) {
    // AMD's own driver had it under another number before Linux took it in, with version 1.23.
    using DriverVersion = std::array<uint32_t, 2>;
    DriverVersion driver{};
    ioctl(descriptor_, _IOR('K', 0x01, DriverVersion), &driver);
    request_ = driver >= DriverVersion{1, 23} ? _IOWR('K', 0x28, Words) : _IOWR('K', 0x86, Words);
    // The operands start at the second word in Linux and at the third in AMD's driver, as this answer shows.
    Words answer{kVersion};
    if (ioctl(descriptor_, request_, &answer) != 0) return;
    firstOperand_ = answer[1] != 0 ? 1 : 2;
    version_ = answer[firstOperand_];
  }
  ProfilerIoctl(const ProfilerIoctl&) = delete;
  ProfilerIoctl& operator=(const ProfilerIoctl&) = delete;
  ~ProfilerIoctl() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  // 0 if the driver lacks the ioctl.
  uint32_t version() const { return version_; }

  // Gives 0 or the error's number.
  int send(Operation operation, std::initializer_list<uint32_t> operands) const {
    if (version_ == 0) return ENOTTY;
    Words words{operation};
    std::copy(operands.begin(), operands.end(), &words[firstOperand_]);
    return ioctl(descriptor_, request_, &words) == 0 ? 0 : errno;
  }

 private:
  using Words = std::array<uint32_t, 10>;

  const int descriptor_;
  unsigned long request_ = 0;
  size_t firstOperand_ = 0;
  uint32_t version_ = 0;
};

const char* reasonFor(int error) {
  switch (error) {
    case ENOTTY: return "this kernel's driver has no such lock";
    case EPERM: return "that needs the capability CAP_PERFMON";
    case EBUSY: return "another process is profiling it";
    default: return strerror(error);
  }
}

Guarded<std::set<uint32_t>> triedNodes{InChild::Fresh};

}  // namespace

void lockForCounting(const Device& gpu) {
  const auto tried = triedNodes.lock();  // held, so that no other thread counts before the driver is ready
  if (!tried->insert(gpu.node).second) return;
  const ProfilerIoctl driver;
  const uint32_t id = driverIdOf(gpu.node);

  // The operands are the GPU, whether to lock, and whether to count.
  const int refusal = driver.send(ProfilerIoctl::kCounters, {id, 1, 1});
  if (refusal != 0 && refusal != EALREADY) {
    // From version 2, anyone may at least have the counters' clock kept running.
    if (driver.version() >= 2) driver.send(ProfilerIoctl::kCounters, {id, 0, 1});
    warn("cannot lock the %s at node %u for profiling, so its counts may be wrong: %s",
         gpu.architecture.c_str(), gpu.node, reasonFor(refusal));
  }

  if (gpu.architecture != "gfx942" && gpu.architecture != "gfx950") return;
  // The operands are the GPU, and whether to limit it.
  const int error = driver.send(ProfilerIoctl::kLimiter, {id, 0});
  const bool hasNoLimiter = error == ENOTTY || error == EINVAL || error == EOPNOTSUPP;
  if (error != 0 && !hasNoLimiter) {
    warn("cannot turn off the peak-TOPS limiter of the %s at node %u, so some counters may stay at 0: %s",
         gpu.architecture.c_str(), gpu.node, reasonFor(error));
  }
}

}  // namespace hipx::gpu::counters
