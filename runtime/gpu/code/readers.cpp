#include "gpu/code/readers.h"

#include <hsa/hsa_ven_amd_loader.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <hipx/generated/api.hpp>
#include <map>
#include <string>
#include <utility>

#include "common/exception_barrier.h"
#include "common/guarded.h"
#include "gpu/code/tool_code.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;
using FromFilePart = hsa_status_t(hsa_file_t, size_t, size_t, hsa_code_object_reader_t*);

Guarded<std::map<uint64_t, CodeSource>> allSources;

std::atomic<uint32_t> lastLoadId{0};
std::atomic<FromFilePart*> realFromFilePart{nullptr};

void remember(uint64_t handle, CodeSource source) {
  survives([&] { allSources.lock()->insert_or_assign(handle, std::move(source)); });
}

void forget(uint64_t handle) { allSources.lock()->erase(handle); }

// The program may close the file before it loads the code.
void rememberFile(uint64_t handle, const char* function, hsa_file_t file, size_t offset, size_t size) {
  struct stat status{};
  if (fstat(file, &status) != 0 || offset >= static_cast<size_t>(status.st_size)) return;
  const size_t length = status.st_size;
  void* mapped = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, file, 0);
  if (mapped == MAP_FAILED) return;
  survives([&] {
    const std::shared_ptr<void> mapping(mapped, [length](void* start) { munmap(start, length); });
    remember(handle, {function, 0, nullptr, bytesAt(mapped, length).substr(offset, size), mapping});
  });
}

hsa_status_t fromMemory(const void* bytes, size_t size, hsa_code_object_reader_t* reader) {
  using Api = api::hsa_code_object_reader_create_from_memory;
  const uint32_t loadId = ++lastLoadId;
  const hsa_status_t status = real<Api>()(bytes, size, reader);
  if (status == HSA_STATUS_SUCCESS)
    remember(reader->handle, {Api::name, loadId, bytes, bytesAt(bytes, size)});
  return status;
}

// Unlike a reader, the result does not need the program's buffer any more.
hsa_status_t deserialize(void* bytes, size_t size, const char* options, hsa_code_object_t* object) {
  using Api = api::hsa_code_object_deserialize;
  const uint32_t loadId = ++lastLoadId;
  const hsa_status_t status = real<Api>()(bytes, size, options, object);
  if (status != HSA_STATUS_SUCCESS) return status;
  survives([&] {
    const auto copy = std::make_shared<std::string>(bytesAt(bytes, size));
    remember(object->handle, {Api::name, loadId, bytes, *copy, copy});
  });
  return status;
}

hsa_status_t fromFile(hsa_file_t file, hsa_code_object_reader_t* reader) {
  using Api = api::hsa_code_object_reader_create_from_file;
  const hsa_status_t status = real<Api>()(file, reader);
  if (status == HSA_STATUS_SUCCESS) rememberFile(reader->handle, Api::name, file, 0, SIZE_MAX);
  return status;
}

hsa_status_t fromFilePart(hsa_file_t file, size_t offset, size_t size, hsa_code_object_reader_t* reader) {
  constexpr const char* kName = "hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size";
  const hsa_status_t status = realFromFilePart.load()(file, offset, size, reader);
  if (status == HSA_STATUS_SUCCESS) rememberFile(reader->handle, kName, file, offset, size);
  return status;
}

// That function is no export, and is only to be had from the loader extension's table.
hsa_status_t wrapLoaderTable(hsa_status_t status, uint16_t extension, bool hasFunction, void* table) {
  if (status != HSA_STATUS_SUCCESS || extension != HSA_EXTENSION_AMD_LOADER || !hasFunction) return status;
  auto& slot = static_cast<hsa_ven_amd_loader_1_02_pfn_t*>(table)
                   ->hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size;
  if (slot != nullptr && slot != fromFilePart) realFromFilePart = std::exchange(slot, fromFilePart);
  return status;
}

hsa_status_t getMajorTable(uint16_t extension, uint16_t major, size_t length, void* table) {
  return wrapLoaderTable(real<api::hsa_system_get_major_extension_table>()(extension, major, length, table),
                         extension, length >= sizeof(hsa_ven_amd_loader_1_02_pfn_t), table);
}

hsa_status_t getTable(uint16_t extension, uint16_t major, uint16_t minor, void* table) {
  return wrapLoaderTable(real<api::hsa_system_get_extension_table>()(extension, major, minor, table),
                         extension, minor >= 2, table);
}

hsa_status_t destroyReader(hsa_code_object_reader_t reader) {
  forget(reader.handle);
  return real<api::hsa_code_object_reader_destroy>()(reader);
}

hsa_status_t destroyObject(hsa_code_object_t object) {
  forget(object.handle);
  return real<api::hsa_code_object_destroy>()(object);
}

}  // namespace

std::optional<CodeSource> sourceOf(uint64_t handle) {
  const auto sources = allSources.lock();
  const auto found = sources->find(handle);
  if (found == sources->end()) return {};
  return found->second;
}

void followReaders() {
  hooks::wrapReal<api::hsa_code_object_reader_create_from_memory>(fromMemory);
  hooks::wrapReal<api::hsa_code_object_reader_create_from_file>(fromFile);
  hooks::wrapReal<api::hsa_code_object_reader_destroy>(destroyReader);
  hooks::wrapReal<api::hsa_code_object_deserialize>(deserialize);
  hooks::wrapReal<api::hsa_code_object_destroy>(destroyObject);
  hooks::wrapReal<api::hsa_system_get_major_extension_table>(getMajorTable);
  hooks::wrapReal<api::hsa_system_get_extension_table>(getTable);
}

}  // namespace hipx::gpu
