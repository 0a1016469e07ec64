/* The memory that a GPU can reach. */
#pragma once

#include "common.h"

typedef enum hipx_memory_kind {
  HIPX_MEMORY_UNKNOWN,
  HIPX_MEMORY_DEVICE,
  HIPX_MEMORY_PINNED,
  HIPX_MEMORY_MANAGED,
  HIPX_MEMORY_REGISTERED,
  HIPX_MEMORY_MAPPED,
  HIPX_MEMORY_IMPORTED,
  HIPX_MEMORY_ARRAY
} hipx_memory_kind;

typedef struct hipx_allocation {
  /** For an array, its handle. */
  uint64_t address;
  uint64_t size;
  /** Counts from 1. It is 0 if hipx did not see the allocation made. */
  uint64_t id;
  int32_t device;
  hipx_memory_kind kind;
  uint64_t reserved[2];
} hipx_allocation;

/**
 * The live allocation that holds an address, or one of the kind HIPX_MEMORY_UNKNOWN. It may call HIP.
 * Accessible pieces that are mapped side by side in one reservation count as one, with the first one's id.
 */
HIPX_API void hipx_allocation_at(uint64_t address, hipx_allocation* allocation);

/** Likewise the range of hipMemAddressReserve that holds it, with those that were placed beside that. */
HIPX_API void hipx_reservation_at(uint64_t address, hipx_allocation* reservation);

/** Likewise the allocation of the first accessible piece that is mapped from an address within the range. */
HIPX_API void hipx_first_mapped_in(uint64_t address, uint64_t size, hipx_allocation* allocation);

/**
 * Copy at once, without waiting for any stream, from or to any kind of memory. They do not call HIP, so they
 * work in any hook but a packet's and disturb no capture.
 */
HIPX_API int hipx_device_read(void* to, uint64_t address, uint64_t size);
HIPX_API int hipx_device_write(uint64_t address, const void* from, uint64_t size);
