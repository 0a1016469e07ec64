// Copies that go to a DMA engine, and not through a queue of the program's.
#pragma once

namespace hipx::gpu {

// Called once. The hooks do nothing while activity has no listener.
void timeEngineCopies();

}  // namespace hipx::gpu
