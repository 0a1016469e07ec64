find_package(Threads REQUIRED)

include_directories("${CMAKE_CURRENT_SOURCE_DIR}")
include_directories(SYSTEM "${HIPX_ROCM_INCLUDE_DIR}")
add_compile_options(-ffunction-sections -fdata-sections)

# These libraries are loaded into programs that may bring another libstdc++.
add_link_options(-static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--as-needed LINKER:-z,defs)

add_subdirectory(shader)

add_library(hipx_vgpu SHARED
  counters/counter_bank.cpp
  counters/pm4_engine.cpp
  driver/backing_file.cpp
  driver/buffer.cpp
  driver/driver.cpp
  driver/events.cpp
  driver/page_table.cpp
  driver/settings.cpp
  driver/topology.cpp
  interpose/libc.cpp
  interpose/libdrm.cpp
  queues/aql_queue.cpp
  queues/queue.cpp
  queues/scheduler.cpp
  queues/sdma_queue.cpp
)
target_link_libraries(hipx_vgpu PRIVATE vgpu_shader Threads::Threads ${CMAKE_DL_LIBS})
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/interpose/exports.map")
target_link_options(hipx_vgpu PRIVATE "LINKER:--version-script,${exports}")
set_target_properties(hipx_vgpu PROPERTIES LINK_DEPENDS "${exports}")
