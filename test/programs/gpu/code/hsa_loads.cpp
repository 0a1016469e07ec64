// Loads the code object that $KERNELS names by each of HSA's routes, and runs scale(int*, int) from it.
#include <dlfcn.h>
#include <hipx/abi/code.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <fstream>
#include <iterator>
#include <numeric>

#include "../../vgpu/driver/hsa_device.h"

namespace {

constexpr const char* kKernel = "_Z5scalePii";

std::string readKernels() {
  std::ifstream file(getenv("KERNELS"), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

hsa_executable_t newExecutable() {
  hsa_executable_t executable;
  OK(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                               &executable));
  return executable;
}

// Makes two queries, as any program must.
void runAndDestroy(const Device& device, hsa_executable_t executable, Packet packet) {
  hsa_executable_symbol_t symbol;
  OK(hsa_executable_freeze(executable, nullptr));
  OK(hsa_executable_get_symbol_by_name(executable, (std::string(kKernel) + ".kd").c_str(), &device.gpu,
                                       &symbol));
  OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object));
  OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE,
                                    &packet.group_segment_size));

  uint32_t* data = device.sharedPage();
  std::iota(data, data + 128, 0);
  const uint64_t arguments[] = {reinterpret_cast<uint64_t>(data), 128};
  memcpy(packet.kernarg_address, arguments, sizeof arguments);
  hsa_signal_store_relaxed(packet.completion_signal, 1);
  device.run({packet});
  printf("%u\n", std::accumulate(data, data + 128, 0U));
  OK(hsa_executable_destroy(executable));
}

void runFrom(const Device& device, hsa_code_object_reader_t reader, const Packet& packet) {
  const hsa_executable_t executable = newExecutable();
  OK(hsa_executable_load_agent_code_object(executable, device.gpu, reader, nullptr, nullptr));
  runAndDestroy(device, executable, packet);
  OK(hsa_code_object_reader_destroy(reader));
}

void everyRoute() {
  const Device device;  // loads the file, and makes one query below
  const Packet packet = device.kernel(kKernel, nullptr, 2);
  std::string bytes = readKernels();

  hsa_code_object_reader_t reader;
  CHECK(hsa_code_object_reader_create_from_memory(bytes.data(), 0, &reader) != HSA_STATUS_SUCCESS);
  OK(hsa_code_object_reader_create_from_memory(bytes.data(), bytes.size(), &reader));
  runFrom(device, reader, packet);

  FILE* padded = tmpfile();
  const std::string content = std::string(kPage, 'x') + bytes + "more";
  CHECK(fwrite(content.data(), 1, content.size(), padded) == content.size() && fflush(padded) == 0);
  hsa_ven_amd_loader_1_02_pfn_t loader;
  OK(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader));
  OK(loader.hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(fileno(padded), kPage,
                                                                                    bytes.size(), &reader));
  runFrom(device, reader, packet);

  hsa_code_object_t object;
  OK(hsa_code_object_deserialize(bytes.data(), bytes.size(), nullptr, &object));
  bytes.assign(bytes.size(), 'x');
  const hsa_executable_t executable = newExecutable();
  OK(hsa_executable_load_code_object(executable, device.gpu, object, nullptr));
  runAndDestroy(device, executable, packet);
  OK(hsa_code_object_destroy(object));
  OK(hsa_signal_destroy(packet.completion_signal));
  OK(hsa_queue_destroy(device.queue));
  OK(hsa_shut_down());
  puts("shut down");
}

void arriveLate() {
  const Device device;
  void* hipx = dlopen(getenv("SDK_LIBRARY"), RTLD_NOW);
  CHECK(hipx != nullptr);
  const uint64_t object = device.kernelObject(kKernel);
  const auto kernelAt = reinterpret_cast<decltype(&hipx_kernel_at)>(dlsym(hipx, "hipx_kernel_at"));
  hipx_code_kernel kernel{};
  kernel.size = sizeof kernel;
  CHECK(kernelAt(object + 1, &kernel) < 0);
  OK(kernelAt(object, &kernel));
  puts(kernel.name);
}

}  // namespace

int main(int argc, char** argv) {
  return runCase(argc, argv, {{"every-route", everyRoute}, {"arrive-late", arriveLate}});
}
