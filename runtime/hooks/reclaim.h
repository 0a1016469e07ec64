// Frees what calls read without a lock, once no thread can still be reading it.
//
// Calls pay nothing for this: the side that removes something makes every thread run a memory barrier, and
// then looks at what each is doing.
#pragma once

#include <hipx/abi/hooks.h>

#include <functional>
#include <vector>

namespace hipx::hooks {

// Runs `release` during some later call of `collectRetired`. What it frees must be unreachable already.
void retire(std::function<void()> release);

// Runs the releases that are due. `promptly` pays for a barrier even if little is waiting. Hold no lock.
// True if none is left.
bool collectRetired(bool promptly);

// Returns when no other thread is in one of these sites, whose callbacks must have been taken away.
void waitUntilLeft(const std::vector<hipx_site>& sites);

}  // namespace hipx::hooks
