#include "shader/isa/table.h"

#include <stdexcept>
#include <utility>

#include "shader/rdna/rdna.h"
#include "shader/shader_core.h"

namespace vgpu {
namespace {

Table* buildTable() {
  auto* table = new Table;
  for (auto addFamily :
       {addAtomics, addControl, addCrossLane, addDivision, addLoadsAndStores, addMatrices, addScalarAlu,
        addScalarMemory, addVectorCompares, addVectorConversions, addVectorFloats, addVectorIntegers}) {
    addFamily(*table);
  }
  if (!target().has(kRdna3Instructions)) return table;
  for (auto step : {rdna::renameShared, rdna::addControl, rdna::addCrossLane, rdna::addMatrices,
                    rdna::addVectorAlu, rdna::addDualIssue}) {
    step(*table);
  }
  return table;
}

}  // namespace

void refuseInstruction(const std::string& reason) { throw WaveError{WaveError::kIllegalInstruction, reason}; }

void refuseAccess(const std::string& reason) { throw WaveError{WaveError::kMemoryViolation, reason}; }

void Table::add(std::string_view name, const Definition& definition) { add(name, "", "", definition); }

void Table::add(std::string_view name, std::string_view first, const Definition& definition) {
  add(name, first, "", definition);
}

void Table::add(std::string_view name, std::string_view first, std::string_view second,
                const Definition& definition) {
  std::string mnemonic(name);
  for (std::string_view part : {first, second}) {
    if (const size_t star = mnemonic.find('*'); star != std::string::npos) mnemonic.replace(star, 1, part);
  }
  if (!definitions_.emplace(mnemonic, definition).second)
    throw std::logic_error(mnemonic + " is defined twice");
}

void Table::rename(std::string (*newName)(std::string_view)) {
  for (const auto& [old, definition] : std::exchange(definitions_, {})) {
    if (const std::string name = newName(old); !name.empty()) add(name, definition);
  }
}

const Definition* Table::find(std::string_view mnemonic) const {
  const auto found = definitions_.find(mnemonic);
  return found == definitions_.end() ? nullptr : &found->second;
}

std::string Table::usage() const {
  std::string lines;
  for (const auto& [mnemonic, definition] : definitions_) {
    lines += mnemonic + (__atomic_load_n(&definition.used, __ATOMIC_RELAXED) ? " used\n" : " unused\n");
  }
  return lines;
}

const Table& instructionTable() {
  static const Table& table = *buildTable();  // never destroyed: kernels may run during exit
  return table;
}

}  // namespace vgpu

// Lists the table, and what this process has used of it. The text lasts until the thread's next call.
extern "C" [[gnu::visibility("default")]] const char* vgpu_instruction_usage() {
  thread_local std::string text;
  text = vgpu::instructionTable().usage();
  return text.c_str();
}
