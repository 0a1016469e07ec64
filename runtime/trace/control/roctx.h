// What a program says through ROCTx. It is noted even before tracing begins.
#pragma once

namespace hipx::trace {

// Makes each range that a thread pushes one of its annotations, so that device work names the range that it
// was launched in. Also follows pauses and the names of threads. Called once, at start-up.
void followRoctx();

// Null if the calling thread has none.
const char* threadName();

}  // namespace hipx::trace
