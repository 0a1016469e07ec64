#include "gpu/code/kept_code.h"

#include <hipx/abi/instrument.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>

#include "common/messages.h"
#include "gpu/code/substitutes.h"
#include "gpu/devices/lifecycle.h"

namespace hipx::gpu {
namespace {

struct KeptCode {
  uint32_t serial;
  uint64_t base;
  uint64_t loadSize;
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

std::atomic<bool> isWanted{false};
std::atomic<uint32_t> lastSerial{0};
UntilShutdown<std::multimap<uint64_t, KeptCode>> allKept;  // by executable

void keep(const LoadedCode& loaded, std::string_view bytes, std::shared_ptr<const void> owner) {
  KeptCode kept{++lastSerial, loaded.base, loaded.image.size(), bytes, std::move(owner)};
  allKept.lock()->emplace(loaded.executable.handle, std::move(kept));
}

KeptCode codeOf(const Kernel& kernel) {
  const auto all = allKept.lock();
  for (auto [each, end] = all->equal_range(kernel.executable.handle); each != end; ++each) {
    if (kernel.object - each->second.base < each->second.loadSize) return each->second;
  }
  return {};
}

}  // namespace

void keepCode(const LoadedCode& loaded, const CodeBytes& bytes) {
  if (isWanted) keep(loaded, *bytes, bytes);
}

void keepCode(const LoadedCode& loaded, const CodeSource& source) {
  if (!isWanted) return;
  if (source.owner) return keep(loaded, source.bytes, source.owner);
  keepCode(loaded, std::make_shared<std::string>(source.bytes));
}

void forgetCodeOf(hsa_executable_t executable) {
  if (isWanted) allKept.lock()->erase(executable.handle);
}

}  // namespace hipx::gpu

using namespace hipx::gpu;

void hipx_keep_code_objects() { isWanted = true; }

int hipx_kernel_get_code(uint32_t id, hipx_kernel_code* code) {
  const Kernel* launched = kernelWithId(id);
  if (launched == nullptr) return hipx::fail("there is no kernel %u", id);
  const Kernel& kernel = kernelThatRuns(*launched);
  const KeptCode kept = codeOf(kernel);
  const hipx_kernel_code whole{
      code->size,    kept.serial,       kernel.agent.handle, kernel.object,       kept.base,
      kept.loadSize, kept.bytes.data(), kept.bytes.size(),   kernel.maxBlockSize, 0};
  std::memcpy(code, &whole, std::min<size_t>(code->size, sizeof whole));
  return 0;
}

int hipx_kernel_instrument(uint32_t id, const uint8_t* code, size_t size) {
  const Kernel* launched = kernelWithId(id);
  if (launched == nullptr) return hipx::fail("there is no kernel %u", id);
  const std::optional<ToolKernel> copy = chooseKernel(launched->agent, bytesAt(code, size), nullptr, nullptr);
  return copy && installInstrumented(*launched, *copy) ? 0 : -1;
}
