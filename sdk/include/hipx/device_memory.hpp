// The memory that a GPU can reach.
#pragma once

#include <optional>
#include <vector>

#include "abi/device_memory.h"
#include "error.hpp"

namespace hipx {
inline namespace v1 {

using Allocation = hipx_allocation;

namespace detail {

inline std::optional<Allocation> ifKnown(const Allocation& allocation) {
  return allocation.kind != HIPX_MEMORY_UNKNOWN ? std::optional(allocation) : std::nullopt;
}

}  // namespace detail

/// These copy at once, without waiting for any stream. They work in any hook but a packet's.
namespace deviceMemory {

template <class T>
std::vector<T> read(uint64_t address, size_t count) {
  static_assert(std::is_trivially_copyable_v<T>);
  std::vector<T> values(count);
  if (!detail::succeeds(hipx_device_read(values.data(), address, count * sizeof(T)))) values.clear();
  return values;
}

template <class T>
void write(uint64_t address, const std::vector<T>& values) {
  static_assert(std::is_trivially_copyable_v<T>);
  detail::succeeds(hipx_device_write(address, values.data(), values.size() * sizeof(T)));
}

/// The live allocation that holds the address. It may call HIP.
inline std::optional<Allocation> allocationAt(uint64_t address) {
  Allocation allocation{};
  hipx_allocation_at(address, &allocation);
  return detail::ifKnown(allocation);
}

/// The range of hipMemAddressReserve that holds the address.
inline std::optional<Allocation> reservationAt(uint64_t address) {
  Allocation reservation{};
  hipx_reservation_at(address, &reservation);
  return detail::ifKnown(reservation);
}

/// The accessible memory that is mapped in a reservation.
inline std::vector<Allocation> mappedIn(const Allocation& reservation) {
  std::vector<Allocation> all;
  const uint64_t end = reservation.address + reservation.size;
  for (uint64_t from = reservation.address; from < end; from = all.back().address + all.back().size) {
    Allocation found{};
    hipx_first_mapped_in(from, end - from, &found);
    if (found.kind == HIPX_MEMORY_UNKNOWN) break;
    all.push_back(found);
  }
  return all;
}

}  // namespace deviceMemory
}  // namespace v1
}  // namespace hipx
