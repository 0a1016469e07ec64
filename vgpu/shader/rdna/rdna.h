// What RDNA3 adds to the instructions that it shares with the other targets, and what it spells otherwise.
#pragma once

#include "shader/isa/table.h"

namespace vgpu::rdna {

// For a table that holds the shared instructions under their gfx9 names. Those that RDNA3 lacks are removed.
void renameShared(Table& table);

// These expect the new names.
void addControl(Table& table);
void addCrossLane(Table& table);
void addMatrices(Table& table);
void addVectorAlu(Table& table);
void addDualIssue(Table& table);  // after addVectorAlu

}  // namespace vgpu::rdna
