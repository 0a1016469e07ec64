// HSA's aqlprofile extension for the virtual GPU, for installations that lack AMD's library.
#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <stdexcept>

// Gives the extension's functions, and only them, default visibility.
#pragma GCC visibility push(default)
#include <hsa/hsa_ven_amd_aqlprofile.h>
#pragma GCC visibility pop

#include "aqlprofile/commands.h"

#define PREFER_INSTALLED(function, ...)                                   \
  if (void* installed = installedFunction(#function)) {                   \
    return reinterpret_cast<decltype(&function)>(installed)(__VA_ARGS__); \
  }

namespace vgpu::aqlprofile {
namespace {

using Packet = hsa_ext_amd_aql_pm4_packet_t;

// LD_LIBRARY_PATH leads ROCr here before it looks in its own folder or the system's. This library has
// no versioned name, so that name finds AMD's.
void* openInstalledLibrary() {
  const char* own = getenv("HIPX_VGPU_OWN_AQLPROFILE");
  if (own && strcmp(own, "1") == 0) return nullptr;
  const std::string name = "libhsa-amd-aqlprofile64.so.1";
  if (void* runtime = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
    link_map* loaded = nullptr;
    const std::string path = dlinfo(runtime, RTLD_DI_LINKMAP, &loaded) == 0 ? loaded->l_name : "";
    dlclose(runtime);
    if (void* beside = dlopen((path.substr(0, path.rfind('/') + 1) + name).c_str(), RTLD_LAZY)) return beside;
  }
  void* library = dlopen(name.c_str(), RTLD_LAZY);
  dlerror();  // Some of ROCr's look-ups take any pending error for their own.
  return library;
}

void* installedFunction(const char* name) {
  static void* library = openInstalledLibrary();
  return library ? dlsym(library, name) : nullptr;
}

thread_local char lastError[256];

template <class Call>
hsa_status_t statusOf(const Call& call) noexcept {
  try {
    call();
    return HSA_STATUS_SUCCESS;
  } catch (const std::exception& error) {
    snprintf(lastError, sizeof lastError, "%s", error.what());
    return HSA_STATUS_ERROR;
  }
}

u32 bytesOf(const Commands& commands) { return commands.size() * sizeof(u32); }

// A profile's command buffer holds its start, read and stop commands, in that order.
struct Layout {
  explicit Layout(const Profile& profile)
      : counters(assignCounters(profile)),
        start(startCommands(counters)),
        read(readCommands(counters, reinterpret_cast<u64>(profile.output_buffer.ptr))),
        stop(stopCommands()) {}

  u32 readOffset() const { return bytesOf(start); }
  u32 stopOffset() const { return readOffset() + bytesOf(read); }
  u32 commandBytes() const { return stopOffset() + bytesOf(stop); }
  u32 outputBytes() const {
    u32 samples = 0;
    for (const Counter& counter : counters) samples += counter.sampleCount;
    return target().xccCount * samples * sizeof(u64);
  }

  std::vector<Counter> counters;
  Commands start, read, stop;
};

void requireRoom(const hsa_ven_amd_aqlprofile_descriptor_t& buffer, u32 bytes, const char* name) {
  if (buffer.ptr && buffer.size >= bytes) return;
  throw std::invalid_argument(std::string("the ") + name + " buffer needs " + std::to_string(bytes) +
                              " bytes");
}

u8* placeOf(const Profile& profile, u32 offset, const Commands& commands) {
  requireRoom(profile.command_buffer, offset + bytesOf(commands), "command");
  return static_cast<u8*>(profile.command_buffer.ptr) + offset;
}

void store(const Profile& profile, u32 offset, const Commands& commands) {
  memcpy(placeOf(profile, offset, commands), commands.data(), bytesOf(commands));
}

// The header and the completion signal are the caller's.
void pointAt(Packet* packet, const Profile& profile, u32 offset, const Commands& commands) {
  constexpr u32 kValidAndStreaming = 1 << 23 | 1 << 28;
  const u64 address = reinterpret_cast<u64>(placeOf(profile, offset, commands));
  pm4::AqlPacket filled{};
  filled.format = pm4::AqlPacket::kFormat;
  filled.jumpHeader = pm4::makeHeader(pm4::Opcode::IndirectBuffer, 3);
  filled.addressLow = address;
  filled.addressHigh = address >> 32;
  filled.control = commands.size() | kValidAndStreaming;
  filled.wordsRemaining = 10;
  memcpy(packet->pm4_command, reinterpret_cast<u8*>(&filled) + sizeof filled.header,
         sizeof packet->pm4_command);
}

template <class Visit>
void forEachSample(const Profile& profile, Visit visit) {
  const Layout layout(profile);
  requireRoom(profile.output_buffer, layout.outputBytes(), "output");
  const u64* next = static_cast<const u64*>(profile.output_buffer.ptr);
  for (u32 xcc = 0; xcc < target().xccCount; xcc++) {
    for (const Counter& counter : layout.counters) {
      for (u32 id = 0; id < counter.sampleCount; id++) {
        hsa_ven_amd_aqlprofile_info_data_t sample{};
        sample.sample_id = id;
        sample.pmc_data = {counter.event, *next++};
        if (!visit(sample)) return;
      }
    }
  }
}

// One sample of an event, or with the id UINT32_MAX their sum.
void findSample(const Profile& profile, hsa_ven_amd_aqlprofile_info_data_t& wanted) {
  wanted.pmc_data.result = 0;
  forEachSample(profile, [&](const hsa_ven_amd_aqlprofile_info_data_t& sample) {
    const bool sameEvent = memcmp(&sample.pmc_data.event, &wanted.pmc_data.event, sizeof(Event)) == 0;
    if (sameEvent && (wanted.sample_id == sample.sample_id || wanted.sample_id == UINT32_MAX)) {
      wanted.pmc_data.result += sample.pmc_data.result;
    }
    return true;
  });
}

void identifyBlock(hsa_ven_amd_aqlprofile_id_query_t& query) {
  for (auto id : {HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ, HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_GRBM}) {
    if (strcmp(findBlock({id, 0, 0})->name, query.name) != 0) continue;
    query.id = id;
    query.instance_count = 1;
    return;
  }
  throw std::invalid_argument(std::string("the virtual GPU has no counter block ") + query.name);
}

void buildEnablePacket(const Profile& profile, bool enable, Packet* packet) {
  const Commands commands = enableCommands(enable);
  if (!profile.command_buffer.ptr) {
    const_cast<Profile&>(profile).command_buffer.size = bytesOf(commands);
    return;
  }
  store(profile, 0, commands);
  pointAt(packet, profile, 0, commands);
}

void getInfo(const Profile& profile, hsa_ven_amd_aqlprofile_info_type_t attribute, void* value) {
  switch (attribute) {
    // Enough for any profile, as AMD's library answers.
    case HSA_VEN_AMD_AQLPROFILE_INFO_COMMAND_BUFFER_SIZE: *static_cast<u32*>(value) = 8192; return;
    case HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA_SIZE: *static_cast<u32*>(value) = 6144; return;
    case HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA:
      return findSample(profile, *static_cast<hsa_ven_amd_aqlprofile_info_data_t*>(value));
    case HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_COUNTERS: {
      const pm4::Block* block = profile.events ? findBlock(profile.events[0]) : nullptr;
      if (!block) throw std::invalid_argument(kUnknownBlock);
      *static_cast<u32*>(value) = block->counterCount;
      return;
    }
    case HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID:
      return identifyBlock(*static_cast<hsa_ven_amd_aqlprofile_id_query_t*>(value));
    case HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD:
      return buildEnablePacket(profile, true, static_cast<Packet*>(value));
    case HSA_VEN_AMD_AQLPROFILE_INFO_DISABLE_CMD:
      return buildEnablePacket(profile, false, static_cast<Packet*>(value));
    default: throw std::invalid_argument("the virtual GPU has no attribute " + std::to_string(attribute));
  }
}

}  // namespace
}  // namespace vgpu::aqlprofile

using namespace vgpu::aqlprofile;

uint32_t hsa_ven_amd_aqlprofile_version_major() {
  PREFER_INSTALLED(hsa_ven_amd_aqlprofile_version_major)
  return 2;  // what every ROCr requires, whatever its header says
}

uint32_t hsa_ven_amd_aqlprofile_version_minor() {
  PREFER_INSTALLED(hsa_ven_amd_aqlprofile_version_minor)
  return 0;
}

hsa_status_t hsa_ven_amd_aqlprofile_error_string(const char** text) {
  PREFER_INSTALLED(hsa_ven_amd_aqlprofile_error_string, text)
  *text = lastError;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_ven_amd_aqlprofile_validate_event(hsa_agent_t agent, const Event* event, bool* valid) {
  PREFER_INSTALLED(hsa_ven_amd_aqlprofile_validate_event, agent, event, valid)
  *valid = findBlock(*event) != nullptr;
  return HSA_STATUS_SUCCESS;
}

// Without a packet, it only fills in the sizes of the buffers.
hsa_status_t hsa_ven_amd_aqlprofile_start(Profile* profile, Packet* packet) {
  PREFER_INSTALLED(hsa_ven_amd_aqlprofile_start, profile, packet)
  return statusOf([&] {
    const Layout layout(*profile);
    if (!packet) {
      profile->command_buffer.size = layout.commandBytes();
      profile->output_buffer.size = layout.outputBytes();
      return;
    }
    requireRoom(profile->command_buffer, layout.commandBytes(), "command");
    requireRoom(profile->output_buffer, layout.outputBytes(), "output");
    store(*profile, 0, layout.start);
    store(*profile, layout.readOffset(), layout.read);
    store(*profile, layout.stopOffset(), layout.stop);
    pointAt(packet, *profile, 0, layout.start);
  });
}

hsa_status_t hsa_ven_amd_aqlprofile_read(const Profile* profile, Packet* packet) {
  PREFER_INSTALLED(hsa_ven_amd_aqlprofile_read, profile, packet)
  return statusOf([&] {
    const Layout layout(*profile);
    pointAt(packet, *profile, layout.readOffset(), layout.read);
  });
}

hsa_status_t hsa_ven_amd_aqlprofile_stop(const Profile* profile, Packet* packet) {
  PREFER_INSTALLED(hsa_ven_amd_aqlprofile_stop, profile, packet)
  return statusOf([&] {
    const Layout layout(*profile);
    pointAt(packet, *profile, layout.stopOffset(), layout.stop);
  });
}

hsa_status_t hsa_ven_amd_aqlprofile_legacy_get_pm4(const Packet* packet, void* data) {
  PREFER_INSTALLED(hsa_ven_amd_aqlprofile_legacy_get_pm4, packet, data)
  return statusOf([] { throw std::invalid_argument("legacy PM4 packets are for GPUs before gfx9"); });
}

hsa_status_t hsa_ven_amd_aqlprofile_get_info(const Profile* profile,
                                             hsa_ven_amd_aqlprofile_info_type_t attribute, void* value) {
  PREFER_INSTALLED(hsa_ven_amd_aqlprofile_get_info, profile, attribute, value)
  return statusOf([&] { getInfo(*profile, attribute, value); });
}

hsa_status_t hsa_ven_amd_aqlprofile_iterate_data(const Profile* profile,
                                                 hsa_ven_amd_aqlprofile_data_callback_t callback,
                                                 void* data) {
  PREFER_INSTALLED(hsa_ven_amd_aqlprofile_iterate_data, profile, callback, data)
  hsa_status_t answer = HSA_STATUS_SUCCESS;
  const hsa_status_t status = statusOf([&] {
    forEachSample(*profile, [&](hsa_ven_amd_aqlprofile_info_data_t& sample) {
      answer = callback(HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA, &sample, data);
      return answer == HSA_STATUS_SUCCESS;
    });
  });
  return answer == HSA_STATUS_SUCCESS || answer == HSA_STATUS_INFO_BREAK ? status : answer;
}
