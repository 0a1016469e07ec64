// run_kernel KERNEL FILE [OPTION=VALUE]... runs a kernel of $KERNELS on the bytes of FILE, writes them back,
// and prints the virtual GPU's list of used instructions. The kernel's arguments are their address and a
// signal.
#include <dlfcn.h>

#include <array>
#include <cstdarg>
#include <fstream>
#include <tuple>

#include "../driver/kfd_client.h"

namespace {

using Options = std::map<std::string, std::string>;

uint64_t runtimeTrapHandler = 0;

std::array<uint32_t, 3> dimensions(const std::string& text) {
  std::array<uint32_t, 3> size{1, 1, 1};
  sscanf(text.c_str(), "%u,%u,%u", &size[0], &size[1], &size[2]);
  return size;
}

uint64_t entryOf(const Device& device, const std::string& name) {
  const uint64_t descriptor = device.kernelObject(name);
  int64_t offset;
  OK(hsa_memory_copy(&offset, reinterpret_cast<void*>(descriptor + 16), sizeof offset));
  return descriptor + offset;
}

// With `page`, a single page that is followed by a hole.
void* allocateData(const Device& device, Options& options, size_t size) {
  if (options["page"].empty()) return device.allocate(device.kernargPool, size);
  CHECK(size <= kPage);
  return Kfd(device).mapPage(options["page"] == "writable" ? Kfd::kWritable : 0);
}

// Returns a signal that falls once the runtime has been interrupted about the one that it is given.
hsa_signal_t watch(hsa_signal_t signal) {
  static const hsa_signal_t noticed = newSignal();
  auto notice = [](hsa_signal_value_t, void*) {
    hsa_signal_store_screlease(noticed, 0);
    return false;
  };
  OK(hsa_amd_signal_async_handler(signal, HSA_SIGNAL_CONDITION_EQ, 0, notice, nullptr));
  CHECK(staysPending(noticed));
  return noticed;
}

Packet makePacket(const Device& device, const char* kernel, Options& options, void* data,
                  hsa_signal_t signal) {
  Packet packet = device.kernel(kernel, data);
  static_cast<hsa_signal_t*>(packet.kernarg_address)[1] = signal;
  const auto grid = dimensions(options["grid"]);
  const auto group = dimensions(options["group"]);
  packet.setup = 3;
  std::tie(packet.grid_size_x, packet.grid_size_y, packet.grid_size_z) = std::tuple_cat(grid);
  std::tie(packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z) = std::tuple_cat(group);
  packet.group_segment_size = std::stoul(options["lds"]);
  packet.private_segment_size = std::stoul(options["scratch"]);
  return packet;
}

}  // namespace

// The driver has no way to ask for the runtime's trap handler, so it is noted on its way there.
extern "C" int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  const bool setsTrapHandler = _IOC_TYPE(request) == 'K' && _IOC_NR(request) == 0x13;
  if (setsTrapHandler && runtimeTrapHandler == 0) runtimeTrapHandler = *static_cast<uint64_t*>(argument);
  return reinterpret_cast<decltype(&ioctl)>(dlsym(RTLD_NEXT, "ioctl"))(fd, request, argument);
}

int main(int argc, char** argv) {
  CHECK(argc >= 3);
  Options options{{"grid", "64"}, {"group", "64"}, {"lds", "0"}, {"scratch", "0"}};
  for (int i = 3; i < argc; i++) {
    const char* equals = strchr(argv[i], '=');
    options[std::string(argv[i], equals - argv[i])] = equals + 1;
  }

  const Device device;
  std::fstream file(argv[2], std::ios::in | std::ios::out | std::ios::binary | std::ios::ate);
  const size_t size = file.tellg();
  auto* data = static_cast<char*>(allocateData(device, options, size));
  CHECK(file.seekg(0).read(data, size));

  if (options.count("handler")) {
    // The handler's memory is the data, which then begin with the address of the runtime's handler.
    memcpy(data, &runtimeTrapHandler, sizeof runtimeTrapHandler);
    Kfd(device).setTrapHandler(entryOf(device, options["handler"]), data);
  }
  hsa_signal_t signal = newSignal();
  // So that the id of its event needs more than a byte.
  for (int i = 0; options.count("interrupt") && i < 300; i++) signal = newSignal();
  const hsa_signal_t noticed = options.count("interrupt") ? watch(signal) : hsa_signal_t{};
  if (options.count("before")) device.run({device.kernel(options["before"].c_str(), data)});
  const hsa_signal_t done = submit(device.queue, {makePacket(device, argv[1], options, data, signal)});
  if (options.count("cancel")) {
    while (__atomic_load_n(data, __ATOMIC_ACQUIRE) == 0) usleep(1000);
    OK(hsa_queue_destroy(device.queue));
  } else {
    await(done);
  }
  if (noticed.handle != 0) await(noticed);

  CHECK(file.seekp(0).write(data, size));
  fputs(reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "vgpu_instruction_usage"))(), stdout);
}
