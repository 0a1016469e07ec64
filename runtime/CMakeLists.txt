# libhipx_sdk, and the prefix that tools are compiled against.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(FILTER sources EXCLUDE REGEX "^replayer/")
set(header_roots "${PROJECT_SOURCE_DIR}/sdk/include" "${HIPX_GENERATED_DIR}/include")
if(HIPX_PLATFORM STREQUAL chipstar)
  include(chipstar/sources.cmake)
else()
  list(FILTER sources EXCLUDE REGEX "^chipstar/")
  set(HIPX_PLATFORM_MACRO __HIP_PLATFORM_AMD__)
endif()
file(GLOB generated_sources CONFIGURE_DEPENDS "${HIPX_GENERATED_DIR}/cpp/*.cpp")
if(NOT generated_sources)
  message(FATAL_ERROR "${HIPX_GENERATED_DIR} holds no generated code. Run `npm run codegen` first.")
endif()
set(HIPX_SANITIZE "" CACHE STRING "Build libhipx_sdk with this sanitizer: thread or address")

add_library(hipx_sdk SHARED ${generated_sources} ${sources})
target_include_directories(hipx_sdk PRIVATE . ${header_roots} "${HIPX_GENERATED_DIR}/cpp")
target_include_directories(hipx_sdk SYSTEM PRIVATE "${HIPX_ROCM_INCLUDE_DIR}")
target_compile_definitions(hipx_sdk PRIVATE ${HIPX_PLATFORM_MACRO})
target_precompile_headers(hipx_sdk PRIVATE "${standard_headers}")
# Every hooked call pays for the general TLS model, and for the guards that some distributions turn on.
target_compile_options(hipx_sdk PRIVATE -ftls-model=initial-exec -fno-plt -ffunction-sections)
set_source_files_properties("${HIPX_GENERATED_DIR}/cpp/wrappers.cpp" PROPERTIES
  COMPILE_OPTIONS "-fno-stack-protector;-g0" SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties("${HIPX_GENERATED_DIR}/cpp/layout_checks.cpp" PROPERTIES
  COMPILE_OPTIONS "-O2;-Wno-deprecated-declarations" SKIP_PRECOMPILE_HEADERS ON)
# -Bsymbolic-functions: a copy that takes a process over must not call the copy that came first.
target_link_options(hipx_sdk PRIVATE "LINKER:-Bsymbolic-functions,--hash-style=gnu")
# nodelete: the runtimes' symbol tables point into this library for good.
target_link_options(hipx_sdk PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete,-z,now,--gc-sections")
target_link_options(hipx_sdk PRIVATE "LINKER:--wrap=dl_iterate_phdr")  # see attach/fork_safe_walk.cpp
set_target_properties(hipx_sdk PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
find_package(Threads REQUIRED)
target_link_libraries(hipx_sdk PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(HIPX_SANITIZE)
  target_compile_options(hipx_sdk PRIVATE -fsanitize=${HIPX_SANITIZE} -O0)
  target_link_options(hipx_sdk PRIVATE -fsanitize=${HIPX_SANITIZE})
else()
  # Preloading the system's libstdc++ would displace a newer one that the program brings, as conda's do.
  target_link_options(hipx_sdk PRIVATE -static-libstdc++ "LINKER:--no-undefined")
endif()

if(HIPX_PLATFORM STREQUAL amd AND NOT HIPX_SANITIZE)
  # It takes its reading of code objects from the library's object files. The linker drops what needs more.
  add_executable(hipx-replayer replayer/main.cpp "$<FILTER:$<TARGET_OBJECTS:hipx_sdk>,INCLUDE,/gpu/elf/|/demangle>")
  add_dependencies(hipx-replayer hipx_sdk)
  set_target_properties(hipx-replayer PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
  target_include_directories(hipx-replayer PRIVATE .)
  target_include_directories(hipx-replayer SYSTEM PRIVATE "${HIPX_ROCM_INCLUDE_DIR}")
  target_compile_definitions(hipx-replayer PRIVATE ${HIPX_PLATFORM_MACRO})
  target_link_options(hipx-replayer PRIVATE -static-libstdc++ "LINKER:--gc-sections")
  target_link_libraries(hipx-replayer PRIVATE ${CMAKE_DL_LIBS})
endif()

include(package/prefix.cmake)
