// The code that calls a probe.
import type { Assembler } from '../isa/assembler.js';
import type { Label } from '../isa/layout.js';
import { AGPR, EXEC, ONE, VGPR } from '../isa/targets.js';
import { type Call, type ProbeEntry, SCALAR, SCALAR_STEP, STATE, VECTOR, VECTOR_STEP } from './plan.js';
import type { Need, Window, Workspace } from './workspace.js';

export class Sites {
  private readonly entryIds = new Map<ProbeEntry, number>();

  constructor(
    private readonly out: Assembler,
    private readonly workspace: Workspace,
    private readonly hasMatrices: boolean,
  ) {}

  call(call: Call): void {
    this.callThen(call, call.lanes, ({ scalar }) => this.out.moveMask(EXEC, scalar + SCALAR.EXEC));
  }

  /** Goes to `failed` if the probe returns false in any lane. */
  screen(call: Call, failed: Label): void {
    const { out } = this;
    this.callThen(call, call.lanes, ({ vector, scalar }, close) => {
      const passed = out.label();
      out.testLanes(scalar + SCALAR.LINK, vector + call.entry.firstOutput, 'equal');
      out.moveMask(EXEC, scalar + SCALAR.LINK);
      out.branch('execz', passed);
      out.moveMask(EXEC, scalar + SCALAR.EXEC);
      close();
      out.branch('branch', failed);
      out.place(passed);
      out.moveMask(EXEC, scalar + SCALAR.EXEC);
    });
  }

  /** Writes the instruction so that it runs only in the lanes that all the guards let pass. */
  guard(guards: readonly Call[], isScalar: boolean, writeInstruction: () => void): void {
    const { out, workspace } = this;
    // Where nothing is borrowed, one call leaves the program's EXEC in its window.
    const staysInWindow = (window: Window): boolean =>
      guards.length === 1 && !workspace.borrowsVectors && !window.borrowsScalars;
    const [window] = guards.map((guard, index) =>
      this.callThen(guard, index === 0 ? guard.lanes : 'active', (own) => {
        const { vector, scalar } = own;
        if (index === 0 && !staysInWindow(own)) {
          for (const half of [0, 1])
            out.writeLane(vector + VECTOR.STATE, STATE.HELD_EXEC + half, scalar + SCALAR.EXEC + half);
        }
        out.testLanes(scalar + SCALAR.LINK, vector + guard.entry.firstOutput);
        out.moveMask(EXEC, scalar + SCALAR.LINK);
        out.settle();
      }),
    );
    const skipped = out.label();
    if (isScalar) out.branch('execz', skipped);
    writeInstruction();
    out.place(skipped);
    if (window && staysInWindow(window)) {
      out.moveMask(EXEC, window.scalar + SCALAR.EXEC);
      return out.settle();
    }
    workspace.use({ vectors: VECTOR.OWN, scalars: 2, state: true }, [], (own) => {
      this.setExecFromState(own, STATE.HELD_EXEC);
      out.settle();
    });
  }

  private setExecFromState({ vector, scalar }: Window, lane: number): void {
    const { out } = this;
    for (const half of [0, 1]) out.readLane(scalar + SCALAR.LINK + half, vector + VECTOR.STATE, lane + half);
    out.moveMask(EXEC, scalar + SCALAR.LINK);
  }

  /** `finish` finds the lanes of the call in EXEC, and the program's in the window. It must set EXEC. */
  private callThen(
    call: Call,
    lanes: Call['lanes'],
    finish: (window: Window, close: () => void) => void,
  ): Window {
    const { out, workspace } = this;
    const { entry, inputs, outputs } = call;
    const early =
      outputs.length === 0 ? { vectors: VECTOR.OWN + inputs.length, scalars: SCALAR.OWN } : undefined;
    const need: Need = { vectors: entry.vectors, scalars: entry.scalars, state: true, early };
    const operands = inputs.filter((input) => typeof input === 'number');
    return workspace.use(need, operands, (window, close) => {
      const { vector, scalar } = window;
      if (call.needsResults) out.waitForLoads();
      if (call.needsResults && this.hasMatrices) out.settleMatrices();
      else out.settle();
      out.moveMask(scalar + SCALAR.EXEC, EXEC);
      if (lanes === 'first') out.moveMask(EXEC, ONE);
      if (lanes === 'all') this.setExecFromState(window, STATE.FIRST_EXEC);
      inputs.forEach((input, index) => {
        // The probe is to see the program's EXEC, and not that of its call.
        const source = input === EXEC || input === EXEC + 1 ? scalar + SCALAR.EXEC + input - EXEC : input;
        out.move(vector + VECTOR.OWN + index, source);
      });
      if (!this.entryIds.has(entry)) this.entryIds.set(entry, this.entryIds.size);
      workspace.callRoutine(window, `${this.entryIds.get(entry)} ${vector} ${scalar}`, () =>
        this.writeEntry(entry, window),
      );
      if (outputs.length > 0) this.writeOutputs(call, window);
      finish(window, close);
      if (outputs.length > 0) out.settle();
    });
  }

  private writeOutputs({ entry, outputs }: Call, { vector }: Window): void {
    const { out } = this;
    const done = out.label();
    out.branch('execz', done);
    for (const { register, output } of outputs) {
      const from = vector + entry.firstOutput + output;
      if (register >= AGPR) out.moveToAgpr(register - AGPR, from);
      else if (register >= VGPR) out.move(register - VGPR, VGPR + from);
      else out.readFirstLane(register, from);
    }
    out.place(done);
  }

  private writeEntry({ words, perVectorStep, perScalarStep }: ProbeEntry, { vector, scalar }: Window): void {
    const [vectorSteps, scalarSteps] = [vector / VECTOR_STEP, scalar / SCALAR_STEP];
    words.forEach((word, at) => {
      this.out.add(word + vectorSteps * (perVectorStep[at] ?? 0) + scalarSteps * (perScalarStep[at] ?? 0));
    });
  }
}
