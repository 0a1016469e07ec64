add_library(vgpu_shader OBJECT
  checks/path_checker.cpp
  checks/registers.cpp
  checks/scan.cpp
  checks/wait_states.cpp
  checks/waits.cpp
  cpu_check.cpp
  decode/assembly.cpp
  decode/code_cache.cpp
  decode/disassembler.cpp
  isa/addressing.cpp
  isa/atomics.cpp
  isa/control.cpp
  isa/cross_lane.cpp
  isa/division.cpp
  isa/load_store.cpp
  isa/matrix.cpp
  isa/scalar_alu.cpp
  isa/scalar_memory.cpp
  isa/table.cpp
  isa/vector_compare.cpp
  isa/vector_convert.cpp
  isa/vector_decode.cpp
  isa/vector_execute.cpp
  isa/vector_float.cpp
  isa/vector_integer.cpp
  kernel_name.cpp
  launch.cpp
  memory_view.cpp
  rdna/control.cpp
  rdna/cross_lane.cpp
  rdna/dual_issue.cpp
  rdna/hazards.cpp
  rdna/matrix.cpp
  rdna/names.cpp
  rdna/vector_alu.cpp
  shader_core.cpp
  trap.cpp
  work_group.cpp)

target_precompile_headers(vgpu_shader PRIVATE "${standard_headers}")

# Loops over 64 lanes are left to the vectoriser, which must not fuse what the GPU rounds twice.
target_compile_options(vgpu_shader PRIVATE
  -mavx2 -mfma -mf16c -mbmi -mbmi2 -ftree-vectorize -ffp-contract=off -fno-math-errno -fno-trapping-math)
