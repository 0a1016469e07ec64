find_package(Threads REQUIRED)

include_directories("${CMAKE_CURRENT_SOURCE_DIR}")
include_directories(SYSTEM "${HIPX_ROCM_INCLUDE_DIR}")
add_compile_options(-ffunction-sections -fdata-sections)

# These libraries are loaded into programs that may bring another libstdc++.
add_link_options(-static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--as-needed LINKER:-z,defs)

function(export_only target list)
  target_link_options(${target} PRIVATE "LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/${list}")
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/${list}")
endfunction()

add_subdirectory(shader)
add_library(vgpu_targets OBJECT targets/target.cpp)

add_library(hipx_vgpu SHARED
  counters/counter_bank.cpp
  counters/pm4_engine.cpp
  driver/backing_file.cpp
  driver/buffer.cpp
  driver/driver.cpp
  driver/events.cpp
  driver/page_table.cpp
  driver/settings.cpp
  driver/system_files.cpp
  driver/target_support.cpp
  driver/topology.cpp
  interpose/deep_binding.cpp
  interpose/libc.cpp
  interpose/libdrm.cpp
  queues/aql_queue.cpp
  queues/queue.cpp
  queues/scheduler.cpp
  queues/sdma_queue.cpp
)
target_precompile_headers(hipx_vgpu PRIVATE "${standard_headers}")
# These two turn off glibc's inline forms of the functions that they define, before any header is read.
set_source_files_properties(interpose/libc.cpp interpose/deep_binding.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(hipx_vgpu PRIVATE vgpu_shader vgpu_targets Threads::Threads ${CMAKE_DL_LIBS})
export_only(hipx_vgpu interpose/exports.map)

# In a folder of its own, which is on the library path only where the virtual GPU is in use.
add_library(hipx_vgpu_aqlprofile SHARED aqlprofile/commands.cpp aqlprofile/extension.cpp)
target_link_libraries(hipx_vgpu_aqlprofile PRIVATE vgpu_targets ${CMAKE_DL_LIBS})
set_target_properties(hipx_vgpu_aqlprofile PROPERTIES
  OUTPUT_NAME hsa-amd-aqlprofile64
  LIBRARY_OUTPUT_DIRECTORY "${HIPX_PREFIX}/lib/hipx-vgpu"
)
export_only(hipx_vgpu_aqlprofile aqlprofile/exports.map)

add_custom_target(virtual_gpu)
add_dependencies(virtual_gpu hipx_vgpu hipx_vgpu_aqlprofile)
