cmake_minimum_required(VERSION 3.18)
project(hipx VERSION 0.1.0 LANGUAGES C CXX)

set(HIPX_ROCM_INCLUDE_DIR "/usr/include" CACHE PATH "The folder that holds ROCm's hip/ and hsa/")
set(HIPX_PLATFORM amd CACHE STRING "Whose HIP that is: amd or chipstar")
set(HIPX_GENERATED_DIR "${PROJECT_SOURCE_DIR}/generated" CACHE PATH "The output of `npm run codegen`")
set(HIPX_PREFIX "${PROJECT_BINARY_DIR}/prefix" CACHE PATH "Where include/ and lib/ are laid out")
option(HIPX_BUILD_SDK "Build libhipx_sdk" ON)
option(HIPX_BUILD_VGPU "Build the virtual GPU" ON)
option(HIPX_VGPU_ON_DEMAND "Build it only as the target virtual_gpu" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${HIPX_PREFIX}/lib")
add_compile_options(-Wall -Wextra)

# Reading the standard library's headers would be half the work of most files, so targets precompile them.
# clang-tidy goes without them, which is quicker for it and shows an include that a file lacks.
set(includes algorithm array atomic chrono condition_variable deque functional map memory mutex optional set string
  thread unordered_map vector)
list(JOIN includes ">\n#include <" includes)
set(standard_headers "${PROJECT_BINARY_DIR}/standard_headers.h")
file(GENERATE OUTPUT "${standard_headers}" CONTENT "#ifndef __clang_analyzer__\n#include <${includes}>\n#endif\n")

if(HIPX_BUILD_SDK)
  add_subdirectory(runtime)
endif()
if(HIPX_BUILD_VGPU AND HIPX_VGPU_ON_DEMAND)
  add_subdirectory(vgpu EXCLUDE_FROM_ALL)
elseif(HIPX_BUILD_VGPU)
  add_subdirectory(vgpu)
endif()

# `cmake --install` gives what C++ tools need. The rest of the prefix is for Node, and stays with the package.
install(DIRECTORY "${HIPX_PREFIX}/include" "${HIPX_PREFIX}/lib" "${HIPX_PREFIX}/share" DESTINATION .
  USE_SOURCE_PERMISSIONS PATTERN hipx_addon.node EXCLUDE PATTERN signal-witness EXCLUDE
  PATTERN hipx-replayer EXCLUDE)
