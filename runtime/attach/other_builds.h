// Builds for other releases of HIP lie beside this one, and a process gets the one that fits the HIP it
// loads.
#pragma once

namespace hipx::attach {

using LoadWatcher = void (*)();

// If a HIP is loaded that another build fits better, opens that build's libhipx_sdk, which attaches itself,
// and points this library's exports at it. Gives the function that must from now on be told of loads, or
// null.
LoadWatcher handOverToFittingBuild();

// Supplied by the layer above: whether a tool has already called this copy of hipx.
bool isInUse();

}  // namespace hipx::attach
