#pragma once

namespace hipx::trace {

// Makes each ROCTx range that a thread pushes one of its annotations, so that device work names the range
// that it was launched in, even if tracing began after the push. Called once, at start-up.
void annotateWithRanges();

}  // namespace hipx::trace
