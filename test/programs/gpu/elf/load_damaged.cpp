// A tool that tries each file in the folder $DAMAGED as the replacement of `scale`, and prints whether it was
// taken. One that is taken goes to ROCr's loader at once. The program ends before any of them runs.
#include <unistd.h>

#include <fstream>
#include <hipx/hipx.hpp>

static void tryAll(hipx::Launch& launch) {
  for (int number = 0;; number++) {
    std::ifstream file(std::getenv("DAMAGED") + ('/' + std::to_string(number)));
    if (!file) _exit(0);
    try {
      launch.replace(hipx::Code(std::istreambuf_iterator<char>(file), {}));
      std::printf("%d taken\n", number);
    } catch (const hipx::Error& error) {
      std::string reason = error.what();
      std::printf("%d %s\n", number, reason.substr(0, reason.find('\n')).c_str());
    }
    std::fflush(stdout);
  }
}

static void init() { hipx::onLaunch("scale", tryAll); }
HIPX_TOOL(init);
