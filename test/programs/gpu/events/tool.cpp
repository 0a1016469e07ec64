// The C++ side of hooks by meaning. The variable TOOL chooses what it does.
#include <cstdio>
#include <cstdlib>
#include <hipx/hipx.hpp>
#include <map>
#include <regex>
#include <utility>

namespace {

void change() {
  hipx::onLaunch("mark", [](hipx::Launch& launch) {
    launch.grid.x = 4;
    launch.block.x = 5;
    launch.args[1].set(launch.args[1].as<int>() + 6);
  });
  hipx::onLaunch(std::regex("^absent$"), [](hipx::Launch&) {});
}

void describe() {
  hipx::onLaunch(std::regex("^ns::typed$"), [](hipx::Launch& launch) {
    for (const hipx::ArgumentPointer& pointer : launch.pointers()) {
      std::printf("%zu%s: %lu+%lu\n", pointer.argument, pointer.isGuess ? "?" : "", pointer.offset,
                  pointer.size);
    }
    launch.args[6].set(9.5);
    launch.args[6].set(1L);
  });
}

void reach() {
  hipx::onLaunch("add", [](hipx::Launch& launch) {
    const hipx::ArgumentPointer values = launch.args[0].pointer();
    launch.before([values] {
      std::printf("before %g\n", values.read<float>()[0]);
      values.write<float>({50}, 1);
    });
    launch.after(
        [values, &launch] { std::printf("after %g: %d\n", values.read<float>()[1], launch.result()); });
  });
}

void snapshot() {
  hipx::onLaunch("add", [](hipx::Launch& launch) {
    if (launch.captured) return;
    launch.snapshot([index = launch.index](const hipx::Snapshot& taken) {
      const auto first = [](const void* bytes) { return *static_cast<const float*>(bytes); };
      std::printf("%lu: %g to %g\n", index, first(taken.buffers.at(0).before),
                  first(taken.buffers.at(0).after));
    });
  });
}

void once() {
  static hipx::Handle handle = hipx::onLaunch([](hipx::Launch& launch) {
    if (!launch.inGraph) return;
    std::printf("saw %lu\n", launch.index);
    handle.remove();
  });
}

// Keeps the snapshots of kernels that take long, and looks at them at the next copy.
void keepSnapshots() {
  static std::vector<hipx::KeptSnapshot> kept;
  hipx::onLaunch([](hipx::Launch& launch) {
    launch.waitAtMost(std::chrono::milliseconds(10));
    launch.snapshot([&launch](const hipx::Snapshot& taken) {
      if (launch.result() == hipErrorNotReady && launch.args.size() == 2) kept.push_back(taken.keep());
    });
  });
  hipx::onCopy([](hipx::Copy&) {
    for (hipx::KeptSnapshot each : std::exchange(kept, {})) {
      if (each.poll()) std::printf("kept %d\n", *static_cast<const int*>(each.buffers.back().after));
    }
  });
}

void changeMemory() {
  hipx::onAlloc(hipx::before, [](hipx::AllocRequest& request) { request.size += 4; });
  hipx::onFill([](hipx::Fill& fill) {
    fill.value = 9;
    fill.setSize(10);
  });
  hipx::onCopy([](hipx::Copy& copy) {
    if (copy.direction() == hipMemcpyHostToDevice)
      copy.setDst(reinterpret_cast<char*>(copy.dst().address) + 2);
  });
  hipx::onFree([](hipx::Free& freed) {
    if (freed.allocation->size == 10) freed.skip(hipErrorNotSupported);
  });
}

void stacks() {
  hipx::onAlloc(
      [](hipx::Alloc& alloc) { std::printf("%lu in %s\n", alloc.size, hipx::callStack().at(0).function); });
}

void graphTransfers() {
  hipx::onFill(hipx::withGraphs, [](hipx::Fill& fill) {
    if (fill.inGraph) std::printf("fill %lu of %lu\n", fill.graphPosition, fill.size());
  });
  hipx::onCopy(hipx::withGraphs, [](hipx::Copy& copy) {
    if (copy.inGraph)
      copy.after([&] { std::printf("copy %lu has %d\n", copy.graphPosition, copy.dst().read<int>().at(0)); });
  });
}

void init() {
  const std::map<std::string, void (*)()> tools{
      {"change", change}, {"once", once},          {"describe", describe},
      {"reach", reach},   {"snapshot", snapshot},  {"memory", changeMemory},
      {"stacks", stacks}, {"keep", keepSnapshots}, {"graph", graphTransfers}};
  tools.at(std::getenv("TOOL"))();
}

}  // namespace

HIPX_TOOL(init);
