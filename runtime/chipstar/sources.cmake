# Turns `sources` into those of a build for chipStar. Of gpu/ it keeps the files that need only HIP, and this
# folder implements the rest of what their headers declare.
set(needs_only_hip
  gpu/elf/kernel_symbols.cpp
  gpu/kernels/kernel_filter.cpp
  gpu/kernels/kernel_names.cpp
  gpu/kernels/signatures.cpp
  gpu/calls/allocations.cpp
  gpu/calls/annotations.cpp
  gpu/calls/configured_launch.cpp
  gpu/calls/kernel_arguments.cpp
  gpu/calls/operands.cpp
  gpu/calls/operations.cpp
  gpu/calls/stream_ids.cpp
  gpu/queues/outstanding.cpp
  gpu/queues/submitter.cpp
  gpu/activity/delivery.cpp
  gpu/activity/record.cpp
  gpu/activity/transfers.cpp
  gpu/events/allocation_events.cpp
  gpu/events/launch_events.cpp
  gpu/events/operation_listener.cpp
  gpu/events/pending_launch.cpp
  gpu/events/snapshots.cpp
  gpu/events/transfer_events.cpp)
list(FILTER sources EXCLUDE REGEX "^gpu/|/amd_[a-z_]+\\.cpp$")
list(APPEND sources ${needs_only_hip})

set(HIPX_PLATFORM_MACRO __HIP_PLATFORM_SPIRV__)
# These take the place of the SDK's headers of the same names.
list(PREPEND header_roots "${CMAKE_CURRENT_LIST_DIR}/include")
