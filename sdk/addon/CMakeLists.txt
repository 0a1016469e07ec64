# Node's end of the channel. cmake-js configures this; it does not depend on the ROCm release.
cmake_minimum_required(VERSION 3.18)
project(hipx_addon LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")

file(GLOB sources CONFIGURE_DEPENDS *.cpp attach/*.cpp channel/*.cpp)
add_library(hipx_addon MODULE ${sources} ${CMAKE_JS_SRC})
set_target_properties(hipx_addon PROPERTIES PREFIX "" SUFFIX ".node")
target_include_directories(hipx_addon SYSTEM PRIVATE ${CMAKE_JS_INC})
target_include_directories(hipx_addon PRIVATE ../../runtime ../include)
target_compile_definitions(hipx_addon PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS)
target_compile_options(hipx_addon PRIVATE -Wall -Wextra)
find_package(Threads REQUIRED)
target_link_libraries(hipx_addon PRIVATE Threads::Threads ${CMAKE_JS_LIB})

add_executable(signal-witness witness/main.cpp)
set_target_properties(signal-witness PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
target_compile_options(signal-witness PRIVATE -Wall -Wextra)
target_link_options(signal-witness PRIVATE LINKER:--as-needed)
