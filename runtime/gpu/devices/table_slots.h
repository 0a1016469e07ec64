// Puts functions of hipx's into HSA's own table, beneath the other HSA tools of the process.
//
// A tool such as rocprofiler copies the table when HSA starts, and calls through its copy. It goes round the
// exports, but not round what was in the table before it came.
#pragma once

#include <atomic>

#include "generated/release.h"

namespace hipx::gpu {

// One slot, which keeps the function that hipx displaced. Constant-initialised, so it can be a global.
class TableSlot {
 public:
  bool isTaken() const { return displaced_ != nullptr; }

 protected:
  void take(release::Slot place, void* own);
  void takeOfExport(const char* name, void* own);
  bool takeNewer(uint32_t offset, void* own);

  std::atomic<void*> displaced_{nullptr};
  std::atomic<bool> isWatching_{false};
};

template <class Function>
class Displaced : public TableSlot {
 public:
  // These two do nothing unless the slot holds ROCr's own function, so they may be called again at any time.
  void take(release::Slot place, Function* own) { TableSlot::take(place, reinterpret_cast<void*>(own)); }
  void take(const char* exportName, Function* own) { takeOfExport(exportName, reinterpret_cast<void*>(own)); }

  // For a function that this build's headers may lack, by its offset in the table of AMD's extensions, which
  // only grows. False if the runtime lacks it too.
  bool takeNewer(uint32_t offset, Function* own) {
    return TableSlot::takeNewer(offset, reinterpret_cast<void*>(own));
  }

  template <class... Arguments>
  auto operator()(Arguments... arguments) const {
    return reinterpret_cast<Function*>(displaced_.load(std::memory_order_acquire))(arguments...);
  }
};

// The slot of the exported function `Api`.
template <class Api>
inline Displaced<typename Api::Function> displaced;

template <class Api>
void takeSlot(typename Api::Function* own) {
  displaced<Api>.take(Api::name, own);
}

}  // namespace hipx::gpu
