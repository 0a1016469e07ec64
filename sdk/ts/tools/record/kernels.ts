// The kernels that are launched: their records, and whether their probes tell what they touch.
import {
  type Gap,
  type InstrumentedKernel,
  type InstrumentHandle,
  type KernelIdentity,
  type KernelSignature,
  type Launch,
  markAccesses,
  onDeviceReady,
  onInstrument,
} from '../../core.js';
import { WITHOUT_PROBES } from '../../api/gap.js';
import { HipxError } from '../../base/error.js';
import { entryOf } from '../../base/group.js';
import { currentBuild } from '../../base/installation.js';
import type { RecordingWriter } from '../../formats/recording/recording-writer.js';
import { platformOfBuild } from '../../setup/platform.js';
import { type Capture, NOT_CHOSEN } from './capture.js';
import { KnownCodeObject } from './code-object.js';

export const ORIGINAL_CODE = '--original-code was given';
export const ON_CHIPSTAR = 'it ran on chipStar';

/** What its instrumenting came to. */
interface Probes {
  /** Why it has none. */
  refusal?: string;
  /** Why they do not see all its accesses. */
  unseen?: string;
}

export interface KnownKernel {
  readonly mangledName: string;
  /** Among the recording's kernels. */
  readonly index?: number;
  readonly code?: KnownCodeObject;
  readonly probes: Readonly<Probes>;
  /** How many bytes the snapshot of its last launch held. */
  heldBytes?: number;
}

function keyOf(pid: number, codeObjectId: number, mangledName: string): string {
  return `${pid} ${codeObjectId} ${mangledName}`;
}

function anyOf(filters: readonly RegExp[]): RegExp {
  return new RegExp(filters.map(({ source }) => `(?:${source})`).join('|'));
}

export class Kernels {
  private readonly known = new WeakMap<KernelSignature, KnownKernel>();
  private readonly codeObjects = new Map<string, KnownCodeObject>();
  private readonly probes = new Map<string, Probes>();
  /** The processes that have HSA, and so code objects. */
  private readonly withHsa = new Set<number>();
  /** The reasons for which launches were saved in the other way. */
  private readonly madeUpFor = new Set<string>();
  private latestRefusal: string | undefined;
  private instrumenting: InstrumentHandle | undefined;

  constructor(
    private readonly writer: RecordingWriter,
    private readonly capture: Capture,
  ) {}

  /** Before the hooks on launches, which must find each kernel instrumented. */
  start(filters: readonly RegExp[], keepsOriginalCode: boolean): void {
    if (platformOfBuild(currentBuild()) !== 'amd') return;
    onDeviceReady((device) => {
      this.withHsa.add(device.pid);
      device.keepCodeObjects();
    });
    if (keepsOriginalCode) return;
    this.instrumenting = onInstrument(anyOf(filters), (kernel) => this.instrument(kernel), {
      onRefused: ({ kernel, reason }) => {
        this.latestRefusal = reason;
        this.probesOf(kernel).refusal = reason;
      },
    });
  }

  /** Then `onInstrument` does not complain that nothing was launched. */
  stop(): void {
    this.instrumenting?.remove();
  }

  get hasProbes(): boolean {
    return this.instrumenting !== undefined;
  }

  of(launch: Launch, isChosen: boolean): KnownKernel {
    let kernel = this.known.get(launch.kernel);
    if (!kernel) this.known.set(launch.kernel, (kernel = this.add(launch, isChosen)));
    return kernel;
  }

  /** Why this launch will not tell what it touches, if so. */
  obstacleTo(launch: Launch, { probes }: KnownKernel): string | undefined {
    const reason =
      probes.refusal ?? (launch.instrumented ? undefined : (this.latestRefusal ?? 'a tool chose so'));
    if (reason) this.madeUpFor.add(reason);
    return reason;
  }

  /** A kernel that ran without probes is no gap of the whole recording, since its own record says so. */
  isMadeUpFor(gap: Gap): boolean {
    if (this.madeUpFor.has(ON_CHIPSTAR) && /^hipx_on_(device_ready|shutdown) needs/.test(gap.reason))
      return true;
    return [...this.madeUpFor].some((reason) => gap.reason.endsWith(`${WITHOUT_PROBES}: ${reason}`));
  }

  private probesOf({ device, codeObjectId, mangledName }: KernelIdentity): Probes {
    return entryOf(this.probes, keyOf(device.pid, codeObjectId, mangledName), () => ({}));
  }

  private instrument(kernel: InstrumentedKernel): void {
    const probes = Object.assign(this.probesOf(kernel), { refusal: undefined }) as Probes;
    const isHidden = kernel.instructions.some(
      ({ unit, access, opcode }) =>
        unit === 'image' || (!access && /^t?buffer_(load|store|atomic)/.test(opcode)),
    );
    if (isHidden) probes.unseen = 'a kernel reaches memory through textures or surfaces';
    try {
      markAccesses(kernel);
    } catch (error) {
      if (!(error instanceof HipxError)) throw error;
      probes.refusal = error.message;
    }
  }

  private add(launch: Launch, isChosen: boolean): KnownKernel {
    const { pid } = launch;
    const { mangledName } = launch.kernel;
    if (!this.withHsa.has(pid)) return { mangledName, probes: { refusal: ON_CHIPSTAR } };
    const found = launch.code;
    if (!found) return { mangledName, probes: { refusal: 'its code object was loaded before the tool' } };

    const key = keyOf(pid, found.codeObjectId, mangledName);
    const probes = this.probes.get(key) ?? {
      refusal: this.instrumenting ? 'it was not instrumented' : ORIGINAL_CODE,
    };
    // Later refusals concern one launch, or some of its calls.
    this.probes.delete(key);
    const place = `${pid} ${found.codeObjectId} ${found.image.address} ${found.file.address}`;
    const code = entryOf(this.codeObjects, place, () => new KnownCodeObject(found));
    const index = this.writer.addKernel({
      mangledName,
      code: isChosen ? code.content(this.capture) : NOT_CHOSEN,
      address: code.start,
      size: code.end - code.start,
    });
    return { mangledName, index, code, probes };
  }
}
