// Puts a launch's code and memory on the GPU, runs it, and reads back what it has left.
import { createHash } from 'node:crypto';

import { HipxError } from '../../base/error.js';
import { warn } from '../../base/messages.js';
import { sizeText } from '../../base/units.js';
import { isLeftOut } from '../../formats/recording/model.js';
import { bytesIn } from '../../formats/recording/runs.js';
import { type CodeObject, fits } from './code.js';
import type { OutputCheck } from './outputs.js';
import {
  findPointers,
  needsCodeAddress,
  type Pointer,
  POINTER_BYTES,
  type Pointers,
  pointersIn,
} from './pointers.js';
import { Refused, type Replayer } from './replayer.js';
import { type Block, type Moment, PAGE_BYTES, piecesOf, type Scene, threadsOf } from './scene.js';

/** Up to this size, the pieces of a launch that runs several times are read from the recording only once. */
const MAX_CACHED_BYTES = 2 ** 26;
const MEMORY_KINDS: Readonly<Record<string, number>> = { pinned: 1, registered: 1, managed: 2 };

/** A code object on the GPU. */
interface Module {
  readonly handle: number;
  /** Undefined unless something needs it. */
  readonly base: number | undefined;
  /** By the code object that has them. */
  readonly replacements: Map<CodeObject, number>;
}

interface Allocated {
  readonly address: number;
  readonly kind: number;
}

/** What lasts from one launch to the next. */
export class Gpu {
  private readonly modules = new Map<string, Module>();
  private allocated = new Map<string, Allocated>();

  constructor(
    readonly replayer: Replayer,
    readonly target: string,
  ) {}

  async moduleOf({ code, kernel }: Scene, needsBase: boolean): Promise<Module> {
    const { replayer } = this;
    const key = `${isLeftOut(kernel.code) || kernel.code.hash} ${needsBase}`;
    const known = this.modules.get(key);
    if (known) return known;
    if (!fits(code.target, this.target))
      throw new HipxError(`it was recorded for ${code.target}, and this GPU is ${this.target}`);
    await replayer.ask('check', [], code.bytes);
    const handle = await replayer.askNumber('load', [], needsBase ? code.toLoad() : code.bytes);
    const { symbol, start } = code.anchor;
    const base = needsBase ? (await replayer.askNumber('variable', [handle], symbol)) - start : undefined;
    const module = { handle, base, replacements: new Map<CodeObject, number>() };
    this.modules.set(key, module);
    return module;
  }

  /** Gives their addresses, and frees all others. Most launches use what the one before did. */
  async allocate(blocks: readonly Block[]): Promise<number[]> {
    const keyOf = ({ start, end, memory }: Block): string => `${start} ${end} ${memory}`;
    const wanted = new Set(blocks.map(keyOf));
    for (const [key, { address, kind }] of this.allocated)
      if (!wanted.has(key) && this.allocated.delete(key)) await this.replayer.ask('free', [kind, address]);
    const addresses: number[] = [];
    for (const block of blocks) {
      const { start, end, memory, name } = block;
      const [kind, skew] = [
        Object.hasOwn(MEMORY_KINDS, memory) ? (MEMORY_KINDS[memory] as number) : 0,
        start % PAGE_BYTES,
      ];
      let address = this.allocated.get(keyOf(block))?.address;
      try {
        address ??= await this.replayer.askNumber('allocate', [kind, Math.max(1, skew + end - start)]);
      } catch (error) {
        if (!(error instanceof Refused)) throw error;
        throw new HipxError(`there is no room for the ${sizeText(end - start)} of ${name}: ${error.message}`);
      }
      this.allocated.set(keyOf(block), { address, kind });
      addresses.push(address + skew);
    }
    return addresses;
  }
}

interface Piece {
  readonly start: number;
  readonly end: number;
  /** From the recorded address to the present one. */
  readonly shift: number;
  /** For a variable, whose other bytes keep their values. */
  readonly rest?: Buffer;
  readonly cached?: Partial<Record<Moment, Buffer>>;
}

/** Calls `visit` with the bytes of each pointer that lie in `bytes`, and with their recorded and present values. */
function eachPointer(
  bytes: Buffer,
  start: number,
  pointers: readonly Pointer[],
  shifts: ReadonlyMap<Pointer['target'], number>,
  visit: (place: Buffer, recorded: Buffer, present: Buffer) => void,
): void {
  const values = Buffer.alloc(2 * POINTER_BYTES);
  for (const { at, value, target } of pointersIn(pointers, start, start + bytes.length)) {
    values.writeBigUInt64LE(BigInt(value), 0);
    values.writeBigUInt64LE(BigInt(value + (shifts.get(target) ?? 0)), POINTER_BYTES);
    const place = bytes.subarray(Math.max(0, at - start), at - start + POINTER_BYTES);
    const part = (from: number): Buffer =>
      values.subarray(from + Math.max(0, start - at)).subarray(0, place.length);
    visit(place, part(0), part(POINTER_BYTES));
  }
}

/** One launch, ready to run. */
export class Stage {
  private constructor(
    private readonly gpu: Gpu,
    private readonly scene: Scene,
    private readonly module: Module,
    private readonly pointers: Pointers,
    private readonly shifts: ReadonlyMap<Pointer['target'], number>,
    private readonly pieces: readonly Piece[],
  ) {}

  /** Writes that lie within `margin` bytes of the recorded ones are noticed. */
  static async prepare(gpu: Gpu, scene: Scene, margin: number): Promise<Stage> {
    const { code, kernel, blocks } = scene;
    const pointers = findPointers(scene);
    const module = await gpu.moduleOf(scene, code.variables.length > 0 || needsCodeAddress(scene, pointers));
    const allocations = blocks.filter(({ symbol }) => symbol === undefined);
    const addresses = await gpu.allocate(allocations);
    const shifts = new Map<Pointer['target'], number>([
      ['code', (module.base ?? 0) - kernel.address],
      ...allocations.map((block, index) => [block, (addresses[index] as number) - block.start] as const),
    ]);

    const windows = blocks.map((block) => scene.windowsOf(block, margin));
    const isCached = windows.reduce((sum, runs) => sum + bytesIn(runs), 0) <= MAX_CACHED_BYTES;
    const pieces: Piece[] = [];
    for (const [index, block] of blocks.entries()) {
      const { symbol } = block;
      // HIP copies to a variable only once it has been looked up.
      if (symbol !== undefined) await gpu.replayer.ask('variable', [module.handle], symbol);
      const shift = shifts.get(symbol === undefined ? block : 'code') ?? 0;
      for (const [start, end] of piecesOf(windows[index] ?? [])) {
        const rest =
          symbol === undefined ? undefined : await gpu.replayer.ask('read', [start + shift, end - start]);
        pieces.push({ start, end, shift, rest, cached: isCached ? {} : undefined });
      }
    }
    return new Stage(gpu, scene, module, pointers, shifts, pieces);
  }

  original(): Promise<number> {
    return this.gpu.replayer.askNumber('function', [this.module.handle], this.scene.kernel.mangledName);
  }

  /** It uses the original's variables. */
  async replacement(code: CodeObject, mangledName: string): Promise<number> {
    const { replayer } = this.gpu;
    const { base = 0, replacements } = this.module;
    if (!replacements.has(code)) {
      const original = this.scene.code.bytes;
      await replayer.ask('check', [], code.bytes);
      const reply = await replayer.ask(
        'replace',
        [base, original.length],
        Buffer.concat([original, code.bytes]),
      );
      const [handle, ...warnings] = reply.toString().split('\n');
      for (const warning of warnings) warn(warning);
      replacements.set(code, Number(handle));
    }
    return replayer.askNumber('function', [replacements.get(code) as number], mangledName);
  }

  /** Restores the inputs, runs a kernel, and gives its outputs to `check`. `digest` differs if any of them does. */
  async run(kernel: number, check: OutputCheck): Promise<{ nanoseconds: number; digest: string }> {
    const { scene, pointers, shifts } = this;
    const { replayer } = this.gpu;
    const moved = (bytes: Buffer, start: number, list: readonly Pointer[]): Buffer => {
      const copy = Buffer.from(bytes);
      eachPointer(copy, start, list, shifts, (place, _, present) => place.set(present));
      return copy;
    };
    for (const piece of this.pieces) {
      const bytes = moved(this.contents(piece, 'before'), piece.start, pointers.before);
      await replayer.ask('write', [piece.start + piece.shift], bytes);
    }
    const { block, sharedBytes, isCooperative } = scene.launch;
    const shape = [...threadsOf(scene.launch), ...block, sharedBytes, isCooperative ? 1 : 0];
    const nanoseconds = await replayer.askNumber(
      'launch',
      [kernel, ...shape, ...scene.parameters.map(({ offset }) => offset)],
      moved(scene.arguments, 0, pointers.arguments),
    );

    const digest = createHash('sha256');
    for (const piece of this.pieces) {
      const { start, end, shift } = piece;
      const [recorded, replayed] = [
        this.contents(piece, 'after'),
        await replayer.ask('read', [start + shift, end - start]),
      ];
      eachPointer(replayed, start, pointers.after, shifts, (place, value, present) => {
        if (place.equals(present)) place.set(value);
      });
      check.add(start, recorded, replayed);
      if (!recorded.equals(replayed)) digest.update(`${start}`).update(replayed);
    }
    return { nanoseconds, digest: digest.digest('hex') };
  }

  private contents({ start, end, rest, cached = {} }: Piece, moment: Moment): Buffer {
    return (cached[moment] ??= this.scene.contents(moment, start, end, rest));
  }
}
