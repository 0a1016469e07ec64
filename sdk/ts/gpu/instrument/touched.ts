// The probes behind `launch.snapshotTouched`.
import { SourceProbe } from './probe.js';
import type { InstrumentedKernel } from './types.js';

const MARK = new SourceProbe(
  `#include "touched.hpp"
  HIPX_PROBE void markAccess(hipx::Access access) { hipx::touched::mark(access); }`,
  undefined,
);

export function addMarks({ instructions }: InstrumentedKernel): void {
  for (const instruction of instructions) {
    const { space } = instruction.access ?? {};
    // Every wave reads the kernel's arguments, which a snapshot leaves out.
    const isArgument = space === 'scalar' && instruction.hasFixedAddress;
    if (space && space !== 'lds' && space !== 'scratch' && !isArgument) instruction.before(MARK);
  }
}
