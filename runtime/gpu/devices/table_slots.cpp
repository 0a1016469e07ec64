#include "gpu/devices/table_slots.h"

#include "attach/dispatch_tables.h"
#include "gpu/devices/lifecycle.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

const attach::LoadedObject& runtime() { return attach::attachmentOf(attach::Library::Hsa).object; }

}  // namespace

void TableSlot::take(release::Slot place, void* own) {
  void** slot = attach::findTableSlot(runtime(), place);
  if (slot == nullptr || !runtime().contains(*slot)) return;
  displaced_ = *slot;
  runtime().store(slot, own);
}

void TableSlot::takeOfExport(const char* name, void* own) {
  const size_t index = hooks::indexOf(name);
  const release::Slot place = attach::kExports[index].tableSlot;
  if (attach::attachmentOf(attach::Library::Hsa).route != attach::Route::Table) return take(place, own);
  // hipx arrived late, so the slot leads to its hooks already, and what was in it is the real function.
  if (attach::findTableSlot(runtime(), place) == nullptr) return;
  if (!runtime().contains(attach::realFunction(index))) return;
  displaced_ = attach::realFunction(index);
  __atomic_store_n(&attach::realFunctions[index], own, __ATOMIC_RELEASE);
  hooks::refreshSlots(attach::Library::Hsa);
}

bool TableSlot::takeNewer(uint32_t offset, void* own) {
  constexpr release::Table kTable = release::Table::HsaAmd;
  if (release::kTableLayouts[static_cast<size_t>(kTable)].majorVersion != 2) return false;
  void** slot = attach::findTableSlot(runtime(), {kTable, offset});
  if (slot == nullptr || !attach::LoadedObject::containing(*slot)) return false;
  if (isTaken() || *slot == own) return true;
  displaced_ = *slot;
  runtime().store(slot, own);
  // A shutdown resets the table.
  if (!isWatching_.exchange(true)) onHsaPhase(HsaPhase::ShutDown, [this] { displaced_ = nullptr; });
  return true;
}

}  // namespace hipx::gpu
