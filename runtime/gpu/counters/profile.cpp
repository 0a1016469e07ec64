#include "gpu/counters/profile.h"

#include <algorithm>
#include <cstring>

#include "common/messages.h"
#include "gpu/counters/profiler_lock.h"
#include "gpu/devices/memory_pools.h"

namespace hipx::gpu::counters {
namespace {

using AqlEvent = hsa_ven_amd_aqlprofile_event_t;

hsa_ext_amd_aql_pm4_packet_t* asPm4(Packet& packet) {
  return reinterpret_cast<hsa_ext_amd_aql_pm4_packet_t*>(&packet);
}

struct Reading {
  const std::vector<AqlEvent>& events;
  std::vector<std::vector<double>> counts;  // for each of the events
  size_t position;                          // of the event that is being read
};

// aqlprofile goes through the events in their order, once for each XCC. It tells only which event a sample is
// of, and a set can have the same accumulating event twice, so the next such event in the order is meant.
hsa_status_t addSample(hsa_ven_amd_aqlprofile_info_type_t type, hsa_ven_amd_aqlprofile_info_data_t* info,
                       void* data) {
  auto& [events, counts, position] = *static_cast<Reading*>(data);
  if (type != HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA) return HSA_STATUS_SUCCESS;
  const size_t first = position + (info->sample_id == 0 ? 1 : 0);
  for (size_t step = 0; step < events.size(); step++) {
    const size_t candidate = (first + step) % events.size();
    if (std::memcmp(&events[candidate], &info->pmc_data.event, sizeof(AqlEvent)) != 0) continue;
    position = candidate;
    counts[position].push_back(static_cast<double>(info->pmc_data.result));
    break;
  }
  return HSA_STATUS_SUCCESS;
}

}  // namespace

Pass::~Pass() {
  freeMemory(profile.command_buffer.ptr);
  freeMemory(profile.output_buffer.ptr);
}

std::unique_ptr<Profile> Profile::create(const std::vector<std::string>& names, const Device& gpu) {
  std::optional<Formulas> formulas = Formulas::compile(names, gpu.architecture);
  if (!formulas || !formulas->bindTo(gpu.node)) return nullptr;
  const std::optional<Aqlprofile> library = loadAqlprofile();
  if (!library) return nullptr;
  std::unique_ptr<Profile> profile(new Profile(std::move(*formulas), gpu, *library));
  if (profile->formulas_.events().empty()) {
    fail("the set holds only constants; add a counter that the GPU counts");
    return nullptr;
  }
  // A pass that is read without having run shows whether the GPU can hold the set, and has what it selects.
  std::unique_ptr<Pass> first = profile->addEvents() ? profile->makePass() : nullptr;
  if (first == nullptr || profile->finish(std::move(first)).empty()) return nullptr;
  return profile;
}

bool Profile::succeeded(hsa_status_t status, const char* doing) const {
  if (status == HSA_STATUS_SUCCESS) return true;
  const char* reason = nullptr;
  library_.hsa_ven_amd_aqlprofile_error_string(&reason);
  fail("aqlprofile cannot %s on %s: %s", doing, gpu_.architecture.c_str(),
       reason != nullptr ? reason : "no reason given");
  return false;
}

hsa_ven_amd_aqlprofile_profile_t Profile::blankProfile() const {
  hsa_ven_amd_aqlprofile_profile_t profile{};
  profile.agent = gpu_.agent;
  profile.type = HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC;
  profile.events = events_.data();
  profile.event_count = events_.size();
  return profile;
}

bool Profile::fitsInBlock(const std::string& block, const AqlEvent& event) const {
  auto profile = blankProfile();
  profile.events = &event;
  profile.event_count = 1;
  uint32_t limit = 0;
  const hsa_status_t status =
      library_.hsa_ven_amd_aqlprofile_get_info(&profile, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_COUNTERS, &limit);
  if (!succeeded(status, ("tell the size of the block " + block).c_str())) return false;
  const size_t needed = std::count_if(formulas_.events().begin(), formulas_.events().end(),
                                      [&](const Event& each) { return each.block == block; });
  return needed <= limit ||
         fail("the set needs %zu %s counters, and the GPU has %u", needed, block.c_str(), limit) == 0;
}

bool Profile::addEvents() {
  for (size_t position = 0; position < formulas_.events().size(); position++) {
    const Event& event = formulas_.events()[position];
    const auto profile = blankProfile();
    hsa_ven_amd_aqlprofile_id_query_t block{event.block.c_str(), 0, 0};
    const hsa_status_t status =
        library_.hsa_ven_amd_aqlprofile_get_info(&profile, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID, &block);
    if (!succeeded(status, ("find the block " + event.block).c_str())) return false;
    const auto name = static_cast<hsa_ven_amd_aqlprofile_block_name_t>(block.id);
    if (!fitsInBlock(event.block, {name, 0, event.number})) return false;
    for (uint32_t instance = 0; instance < block.instance_count; instance++) {
      events_.push_back({name, instance, event.number});
      formulaEvents_.push_back(position);
    }
  }
  return true;
}

std::unique_ptr<Pass> Profile::makePass() {
  auto pass = std::make_unique<Pass>();
  auto& profile = pass->profile = blankProfile();
  // With no packet, start only fills in the sizes of the buffers.
  if (!succeeded(library_.hsa_ven_amd_aqlprofile_start(&profile, nullptr), "count this set")) return nullptr;
  profile.command_buffer.ptr = allocateOnHost(profile.command_buffer.size, HostMemory::Executable);
  profile.output_buffer.ptr = allocateOnHost(profile.output_buffer.size, HostMemory::Uncached);
  if (profile.command_buffer.ptr == nullptr || profile.output_buffer.ptr == nullptr) {
    fail("there is no memory for the counters' buffers");
    return nullptr;
  }
  std::memset(profile.output_buffer.ptr, 0, profile.output_buffer.size);
  pass->start.barrier = pass->read.barrier = pass->stop.barrier = {};
  if (!succeeded(library_.hsa_ven_amd_aqlprofile_start(&profile, asPm4(pass->start)), "count this set"))
    return nullptr;
  pass->hasRead = library_.hsa_ven_amd_aqlprofile_read(&profile, asPm4(pass->read)) == HSA_STATUS_SUCCESS;
  if (!succeeded(library_.hsa_ven_amd_aqlprofile_stop(&profile, asPm4(pass->stop)), "stop counting"))
    return nullptr;
  for (Packet* packet : {&pass->start, &pass->read, &pass->stop}) {
    packet->header = HSA_PACKET_TYPE_VENDOR_SPECIFIC | kBarrierBit;
    packet->barrier.completion_signal = {};
  }
  return pass;
}

std::unique_ptr<Pass> Profile::takePass() {
  lockForCounting(gpu_);
  const std::lock_guard lock(mutex_);
  if (unused_.empty()) return makePass();
  std::unique_ptr<Pass> pass = std::move(unused_.back());
  unused_.pop_back();
  return pass;
}

std::vector<Value> Profile::finish(std::unique_ptr<Pass> pass) {
  const std::lock_guard lock(mutex_);
  Reading reading{events_, std::vector<std::vector<double>>(events_.size()), events_.size() - 1};
  const bool isRead = succeeded(
      library_.hsa_ven_amd_aqlprofile_iterate_data(&pass->profile, addSample, &reading), "read the counters");
  std::memset(pass->profile.output_buffer.ptr, 0, pass->profile.output_buffer.size);
  unused_.push_back(std::move(pass));
  if (!isRead) return {};
  std::vector<Samples> samples(formulas_.events().size());
  for (size_t i = 0; i < events_.size(); i++)
    shape_.place(events_[i].block_index, reading.counts[i], samples[formulaEvents_[i]]);
  for (Samples& each : samples)
    std::sort(each.begin(), each.end(), [](const Sample& a, const Sample& b) { return a.place < b.place; });
  return formulas_.evaluate(samples);
}

void Profile::trim() {
  const std::lock_guard lock(mutex_);
  unused_.clear();
}

}  // namespace hipx::gpu::counters
