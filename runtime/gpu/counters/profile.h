// One set of counters on one GPU, as AMD's aqlprofile extension programs it.
#pragma once

#include <memory>
#include <mutex>

#include "gpu/counters/aqlprofile.h"
#include "gpu/counters/formulas.h"
#include "gpu/devices/devices.h"
#include "gpu/devices/packet.h"

namespace hipx::gpu::counters {

// The buffers and packets of one dispatch in flight. The output's address is written into the commands.
struct Pass {
  hsa_ven_amd_aqlprofile_profile_t profile{};
  Packet start, read, stop;
  bool hasRead = false;  // without it, stop does the reading

  ~Pass();
};

// Never destroyed while HSA runs. Functions that can fail give null, with the reason in hipx_error.
class Profile {
 public:
  static std::unique_ptr<Profile> create(const std::vector<std::string>& names, const Device& gpu);

  std::unique_ptr<Pass> takePass();

  // After the stop packet. Gives the values in the order of the names, or none if they cannot be read.
  std::vector<Value> finish(std::unique_ptr<Pass> pass);

  // Frees the buffers that no dispatch uses.
  void trim();

 private:
  Profile(Formulas formulas, const Device& gpu, const Aqlprofile& library)
      : formulas_(std::move(formulas)), gpu_(gpu), shape_(GpuShape::of(gpu.node)), library_(library) {}

  bool addEvents();
  bool fitsInBlock(const std::string& block, const hsa_ven_amd_aqlprofile_event_t& event) const;
  hsa_ven_amd_aqlprofile_profile_t blankProfile() const;
  std::unique_ptr<Pass> makePass();
  bool succeeded(hsa_status_t status, const char* doing) const;

  const Formulas formulas_;
  const Device& gpu_;
  const GpuShape shape_;
  const Aqlprofile library_;
  std::vector<hsa_ven_amd_aqlprofile_event_t> events_;  // one for each instance of a block
  std::vector<size_t> formulaEvents_;                   // which of formulas_.events() each of those is
  std::mutex mutex_;
  std::vector<std::unique_ptr<Pass>> unused_;
};

}  // namespace hipx::gpu::counters
