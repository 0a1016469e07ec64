// Uses the C++ SDK's hooks on code and devices. $CODE names the code that $ACTION needs.
#include <cstdlib>
#include <hipx/code_objects.hpp>
#include <hipx/device.hpp>
#include <hipx/launch.hpp>
#include <hipx/tool.hpp>

namespace {

hipx::Code code() { return hipx::readCode(getenv("CODE")); }

void replaceScale(hipx::CodeObject& codeObject, const std::string& action) {
  for (const hipx::CodeKernel& kernel : codeObject.kernels("scale")) {
    fprintf(stderr, "%s for %.6s\n", kernel.name, codeObject.target);
    if (action == "swap") {
      codeObject.replace(code());
    } else {
      kernel.replace(code(), getenv("NAME"));
    }
    if (action == "throw") throw std::runtime_error("second thoughts");
  }
}

void handleTraps() {
  static void* memory;
  hipx::onDeviceReady([](hipx::Device& device) {
    memory = device.alloc(sizeof(int));
    device.setTrapHandler(code(), "handler", memory);
  });
  hipx::onShutdown([](hipx::Device& device) {
    const int trap = hipx::deviceMemory::read<int>(reinterpret_cast<uint64_t>(memory), 1).at(0);
    fprintf(stderr, "trap %d on GPU %d\n", trap, device.index);
  });
}

void replaceSecondLaunch() {
  hipx::onLaunch("scale", [](hipx::Launch& launch) {
    if (launch.index == 1) launch.replace(code());
  });
}

void init() {
  const std::string action = getenv("ACTION");
  if (action == "trap") return handleTraps();
  if (action == "second-launch") return replaceSecondLaunch();
  hipx::onCodeObject([action](hipx::CodeObject& codeObject) { replaceScale(codeObject, action); });
}

}  // namespace

HIPX_TOOL(init);
