// The HIP program behind `hipx replay`. It makes the calls that sdk/ts/tools/replay/replayer.ts asks for, and
// knows nothing of recordings. Its argument is the path of HIP's library, since a build needs only headers.
//
// A request comes on stdin: a line with its name, the size of its data and its numbers, and then the data.
// The reply goes to descriptor 3: 64 bits that are 1 for a refusal, 64 with a size, and that many bytes.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <iterator>
#include <list>
#include <sstream>
#include <stdexcept>

#include "gpu/elf/damage.h"
#include "gpu/elf/variables.h"

namespace {

namespace elf = hipx::gpu::elf;
using Refusal = std::runtime_error;

void* hip = nullptr;

template <class Function>
Function* find(const char* name) {
  void* found = dlsym(hip, name);
  if (found == nullptr) throw Refusal(std::string("this release of HIP has no ") + name);
  return reinterpret_cast<Function*>(found);
}

void check(const char* name, hipError_t status) {
  if (status != hipSuccess)
    throw Refusal(name + std::string(" failed with ") +
                  find<const char*(hipError_t)>("hipGetErrorName")(status));
}

// The arguments must have just the types of the parameters.
template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  check(name, find<hipError_t(Arguments...)>(name)(arguments...));
}

#define HIPX_TEXT_OF(name) #name
// For a name that HIP's header turns into that of a later version.
#define HIPX_CURRENT(name) HIPX_TEXT_OF(name)

struct Request {
  std::vector<uint64_t> numbers;
  std::string data;

  template <class T>
  T* pointer(size_t index) const {
    return reinterpret_cast<T*>(numbers.at(index));
  }
  uint32_t word(size_t index) const { return static_cast<uint32_t>(numbers.at(index)); }
};

std::string textOf(const void* pointer) { return std::to_string(reinterpret_cast<uint64_t>(pointer)); }

std::string target(const Request&) {
  int count = 0;
  if (find<hipError_t(int*)>("hipGetDeviceCount")(&count) != hipSuccess || count == 0)
    throw Refusal("HIP finds no GPU to replay on; --vgpu gives it a virtual one");
  hipDeviceProp_t properties{};
  call(HIPX_CURRENT(hipGetDeviceProperties), &properties, 0);
  const char* preloads = std::getenv("LD_PRELOAD");
  const bool isVirtual = preloads != nullptr && std::strstr(preloads, "libhipx_vgpu.so") != nullptr;
  return properties.gcnArchName + std::string(isVirtual ? "\nvirtual" : "");
}

enum Memory : uint8_t { kDevice, kPinned, kManaged };

std::string allocate(const Request& request) {
  void* memory = nullptr;
  const size_t size = request.numbers.at(1);
  switch (request.word(0)) {
    case kPinned: call("hipHostMalloc", &memory, size, unsigned{hipHostMallocDefault}); break;
    case kManaged: call("hipMallocManaged", &memory, size, unsigned{hipMemAttachGlobal}); break;
    default: call("hipMalloc", &memory, size);
  }
  return textOf(memory);
}

std::string release(const Request& request) {
  call(request.word(0) == kPinned ? "hipHostFree" : "hipFree", request.pointer<void>(1));
  return "";
}

std::string write(const Request& request) {
  call("hipMemcpy", request.pointer<void>(0), request.data.data(), request.data.size(), hipMemcpyDefault);
  return "";
}

std::string read(const Request& request) {
  std::string bytes(request.numbers.at(1), '\0');
  call("hipMemcpy", bytes.data(), request.pointer<void>(0), bytes.size(), hipMemcpyDefault);
  return bytes;
}

// ROCr's loader trusts every offset in a file, and this one may come from anywhere.
std::string checkCode(const Request& request) {
  const std::string damage = elf::damageIn(request.data);
  if (!damage.empty()) throw Refusal("the code object is damaged: " + damage);
  return "";
}

std::string loadModule(std::string code) {
  static auto& inUse = *new std::list<std::string>;  // HIP goes on pointing into them
  hipModule_t module = nullptr;
  call("hipModuleLoadData", &module, inUse.emplace_back(std::move(code)).data());
  return textOf(module);
}

std::string load(const Request& request) { return loadModule(request.data); }

// The data are the original's file and then the new one. The numbers are where the original lies, and its
// size.
std::string replace(const Request& request) {
  const std::string_view both = request.data;
  const elf::Variables originals = elf::variablesInFile(both.substr(0, request.numbers.at(1)));
  const std::string_view code = both.substr(request.numbers.at(1));
  const std::string missing = elf::firstMissing(elf::Image(code, elf::Image::Layout::File), originals);
  if (!missing.empty()) throw Refusal("the code needs " + missing + ", which the program's does not define");
  elf::SharingCode sharing = elf::shareVariables(code, originals, request.numbers.at(0));
  std::string reply = loadModule(std::move(sharing.file));
  for (const std::string& warning : sharing.warnings) reply += '\n' + warning;
  return reply;
}

std::string function(const Request& request) {
  hipFunction_t found = nullptr;
  call("hipModuleGetFunction", &found, request.pointer<ihipModule_t>(0), request.data.c_str());
  return textOf(found);
}

std::string variable(const Request& request) {
  void* address = nullptr;
  size_t size = 0;
  call("hipModuleGetGlobal", &address, &size, request.pointer<ihipModule_t>(0), request.data.c_str());
  return textOf(address);
}

hipEvent_t makeEvent() {
  hipEvent_t event = nullptr;
  call("hipEventCreate", &event);
  return event;
}

// The numbers are the kernel, the grid in threads, the block, the shared bytes, whether it is cooperative,
// and where in the data each argument is. The reply is its time in nanoseconds.
std::string launch(const Request& request) {
  static hipEvent_t start = makeEvent(), stop = makeEvent();
  std::string arguments = request.data;
  std::vector<void*> parameters;
  for (size_t index = 9; index < request.numbers.size(); index++)
    parameters.push_back(&arguments[request.numbers[index]]);
  // HIP 5.7 takes the hidden size of dynamic LDS, which later compilers add, for one more argument.
  uint32_t dynamicLds = request.word(7);
  parameters.push_back(&dynamicLds);
  auto* kernel = request.pointer<ihipModuleSymbol_t>(0);
  const auto at = [&](size_t index) { return request.word(index); };
  hipStream_t stream = nullptr;
  if (at(8) != 0) {
    const auto blocks = [&](size_t axis) { return at(1 + axis) / std::max(at(4 + axis), 1U); };
    call("hipEventRecord", start, stream);
    call("hipModuleLaunchCooperativeKernel", kernel, blocks(0), blocks(1), blocks(2), at(4), at(5), at(6),
         at(7), stream, parameters.data());
    call("hipEventRecord", stop, stream);
  } else {
    // This one times the kernel alone, and takes partial blocks. Before HIP 6 it had only a C++ name.
    const char* name = "hipExtModuleLaunchKernel";
    if (dlsym(hip, name) == nullptr)
      name =
          "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j";
    void** extra = nullptr;
    call(name, kernel, at(1), at(2), at(3), at(4), at(5), at(6), size_t{at(7)}, stream, parameters.data(),
         extra, start, stop, 0U);
  }
  // After a kernel's fault, HIP 7 refuses every call. Earlier releases end the process themselves.
  if (find<hipError_t()>("hipDeviceSynchronize")() != hipSuccess) std::exit(EXIT_FAILURE);
  float milliseconds = 0;
  call("hipEventElapsedTime", &milliseconds, start, stop);
  return std::to_string(static_cast<int64_t>(milliseconds * 1e6));
}

std::string answer(const std::string& name, const Request& request) {
  const std::map<std::string_view, std::string (*)(const Request&)> handlers{
      {"target", target},     {"allocate", allocate}, {"free", release}, {"write", write},
      {"read", read},         {"check", checkCode},   {"load", load},    {"replace", replace},
      {"function", function}, {"variable", variable}, {"launch", launch}};
  return handlers.at(name)(request);
}

}  // namespace

int main(int count, char** words) {
  FILE* replies = count == 2 ? fdopen(3, "w") : nullptr;
  if (replies == nullptr) return std::fputs("This program is started by `hipx replay`.\n", stderr), 2;
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // a kernel that hangs would keep it alive
  hip = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
  const std::string failure = hip == nullptr ? dlerror() : "";
  std::ios::sync_with_stdio(false);

  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream fields(line);
    std::string name;
    size_t size = 0;
    fields >> name >> size;
    Request request{{std::istream_iterator<uint64_t>(fields), {}}, std::string(size, '\0')};
    if (!std::cin.read(request.data.data(), static_cast<std::streamsize>(size))) break;

    uint64_t header[2] = {0, 0};
    std::string reply;
    try {
      if (hip == nullptr) throw Refusal("cannot load HIP: " + failure);
      reply = answer(name, request);
    } catch (const std::exception& error) {
      header[0] = 1;
      reply = error.what();
    }
    header[1] = reply.size();
    std::fflush(stdout);
    std::fwrite(header, sizeof header, 1, replies);
    std::fwrite(reply.data(), 1, reply.size(), replies);
    std::fflush(replies);
  }
  return 0;
}
