// A C++ tool for portable.hip, which also asks for what chipStar lacks.
#include <cstdio>
#include <hipx/hipx.hpp>

static void init() {
  hipx::onLaunch("scale<float>",
                 [](hipx::Launch& launch) { printf("factor %g\n", launch.args[1].as<float>()); });
  printf("%s\n", hipx::counters::select({"SQ_WAVES"}).error.c_str());
}
HIPX_TOOL(init);
