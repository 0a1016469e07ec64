#include "driver/topology.h"

#include <unistd.h>

#include <vector>

#include "common/clock.h"
#include "driver/settings.h"
#include "shader/global_barriers.h"
#include "targets/target.h"

namespace vgpu {
namespace {

using Files = std::map<std::string, std::string>;
using Properties = std::vector<std::pair<const char*, u64>>;

constexpr u32 kCpuNode = 0;
constexpr u32 kComputeUnitsPerArray = 2;

std::string text(const Properties& properties) {
  std::string result;
  for (auto [key, value] : properties) result += key + (" " + std::to_string(value)) + "\n";
  return result;
}

Properties link(u32 from, u32 to) {
  constexpr u32 kPcieLink = 2, kXgmiLink = 11, kEnabled = 1;
  const bool betweenGpus = from != kCpuNode && to != kCpuNode;
  const bool xgmi = betweenGpus && target().has(kXgmi);
  return {{"type", xgmi ? kXgmiLink : kPcieLink},
          {"node_from", from},
          {"node_to", to},
          {"weight", xgmi          ? 15
                     : betweenGpus ? 40
                                   : 20},
          {"min_bandwidth", 50000},
          {"max_bandwidth", 50000},
          {"flags", kEnabled}};
}

struct Node {
  u32 gpuId = 0;
  Properties properties;
  std::vector<Properties> memoryBanks, caches, links;
};

Node cpuNode() {
  Node node;
  node.properties = {{"cpu_cores_count", sysconf(_SC_NPROCESSORS_ONLN)},
                     {"simd_count", 0},
                     {"cpu_core_id_base", 0},
                     {"max_engine_clk_ccompute", 2000}};
  node.memoryBanks = {{{"heap_type", 0}, {"size_in_bytes", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)}}};
  // HIP takes a link from the CPU to mean that the CPU can write VRAM, whatever the heap's type.
  if (settings().largeBar) {
    for (u32 gpu = 1; gpu <= settings().gpuCount; gpu++) node.links.push_back(link(kCpuNode, gpu));
  }
  return node;
}

Node gpuNode(u32 index) {
  constexpr u32 kPublicHeap = 1, kPrivateHeap = 2, kGpuDataCache = 9;
  constexpr u32 kDoorbellHolds64Bits = 2 << 12;
  // Without this, ROCr 6.4 and later only half shut down, and cannot start again.
  constexpr u32 kFirmwareReportsExceptions = 1 << 29;
  const u32 registerEcc = target().has(kRegisterEcc) ? 1 << 26 : 0;
  const u32 number = index + 1;
  const u32 arrays = target().xccCount * target().arraysPerXcc();
  const u32 firstSimd = 4096 * number;
  const bool inHive = settings().gpuCount > 1 && target().has(kXgmi);

  Node node;
  node.gpuId = kFirstGpuId + index;
  node.properties = {{"cpu_cores_count", 0},
                     {"simd_count", arrays * kComputeUnitsPerArray * target().simdsPerComputeUnit},
                     {"simd_id_base", firstSimd},
                     {"array_count", arrays},
                     {"simd_arrays_per_engine", target().arraysPerEngine},
                     {"cu_per_simd_array", kComputeUnitsPerArray},
                     {"simd_per_cu", target().simdsPerComputeUnit},
                     {"max_waves_per_simd", target().wavesPerSimd},
                     {"wave_front_size", target().waveSize},
                     {"lds_size_in_kb", 64},
                     {"max_slots_scratch_cu", 32},
                     {"num_gws", GlobalBarriers::kCount},
                     {"gfx_target_version", target().version},
                     {"vendor_id", kAmdVendorId},
                     {"device_id", target().deviceId},
                     {"domain", 0},
                     {"location_id", (kFirstPciBus + index) << 8},
                     {"unique_id", number},
                     {"hive_id", inHive},
                     {"drm_render_minor", kFirstRenderMinor + index},
                     {"capability", kDoorbellHolds64Bits | kFirmwareReportsExceptions | registerEcc},
                     {"num_sdma_engines", 2},
                     {"num_sdma_xgmi_engines", inHive ? 3 : 0},
                     {"num_sdma_queues_per_engine", 8},
                     {"num_cp_queues", 24},
                     {"num_xcc", target().xccCount},
                     {"fw_version", target().firmwareVersion},
                     {"sdma_fw_version", 8},
                     {"max_engine_clk_fcompute", kEngineClockMhz}};
  node.memoryBanks = {{{"heap_type", settings().largeBar ? kPublicHeap : kPrivateHeap},
                       {"size_in_bytes", settings().vramBytes},
                       {"width", 4096},
                       {"mem_clk_max", kMemoryClockMhz}}};
  auto cache = [&](u32 level, u32 kilobytes, u32 lineBytes) -> Properties {
    return {{"processor_id_low", firstSimd},
            {"level", level},
            {"size", kilobytes},
            {"cache_line_size", lineBytes},
            {"type", kGpuDataCache}};
  };
  node.caches = {cache(1, 16, 64), cache(2, 8192, 128)};
  for (u32 other = kCpuNode; other <= settings().gpuCount; other++) {
    if (other != number) node.links.push_back(link(number, other));
  }
  return node;
}

void addNode(Files& files, u32 number, Node node) {
  const std::string folder = "nodes/" + std::to_string(number) + "/";
  auto addList = [&](const char* name, const char* countKey, const std::vector<Properties>& list) {
    node.properties.emplace_back(countKey, list.size());
    for (size_t i = 0; i < list.size(); i++) {
      files[folder + name + "/" + std::to_string(i) + "/properties"] = text(list[i]);
    }
  };
  addList("mem_banks", "mem_banks_count", node.memoryBanks);
  addList("caches", "caches_count", node.caches);
  addList("io_links", "io_links_count", node.links);
  files[folder + "gpu_id"] = std::to_string(node.gpuId) + "\n";
  files[folder + "properties"] = text(node.properties);
}

}  // namespace

Files topologyFiles() {
  Files files;
  files["generation_id"] = "1\n";
  files["system_properties"] = text({{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}});
  addNode(files, kCpuNode, cpuNode());
  for (u32 index = 0; index < settings().gpuCount; index++) addNode(files, index + 1, gpuNode(index));
  return files;
}

}  // namespace vgpu
