// Holds the decoder against llvm-objdump. All that is expected is read from the text, and shares no table with it.
import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { Decoded } from '../../sdk/ts/formats/code/isa/decode.js';
import { AGPR, type Isa, Refusal, VGPR, ZERO } from '../../sdk/ts/formats/code/isa/targets.js';
import { writeCodeObject } from '../../sdk/ts/formats/code/rewrite/write-elf.js';
import { scratchFile } from '../support/scratch.js';

const MACHINES: Partial<Record<string, number>> = { gfx90a: 0x3f, gfx942: 0x4c, gfx1100: 0x41 };
const NOP = 0xbf800000;
/** A spaced instruction gets so many words, so that one which is misread does not shift the others. */
const SLOT_WORDS = 4;
const LINE = /^\t(\S.*?)\s*\/\/ (\w+): ((?:[0-9A-F]{8} ?)+)/gm;

export function headerFor({ name }: Isa): Buffer {
  const header = Buffer.alloc(64);
  header.write('\x7fELF\x02\x01\x01\x40\x02', 'latin1');
  header.set([3, 0, 224, 0, 1], 16);
  header.writeUInt32LE(MACHINES[name] ?? 0, 48);
  return header;
}

export interface Reading {
  readonly text: string;
  /** In words. */
  readonly length: number;
}

/** Undefined for each that llvm-objdump cannot read. Without `isSpaced` it is quicker, but one may hide the next. */
export function readWithObjdump(
  isa: Isa,
  instructions: readonly (readonly number[])[],
  { version = 19, isSpaced = true } = {},
): (Reading | undefined)[] {
  const room = new Uint32Array(SLOT_WORDS * instructions.length).fill(NOP);
  const indexAt = new Int32Array(room.length).fill(-1);
  let end = 0;
  instructions.forEach((words, index) => {
    room.set(words, end);
    indexAt[end] = index;
    end += isSpaced ? SLOT_WORDS : words.length;
  });
  const code = room.slice(0, end);
  const file = scratchFile(
    'code.hsaco',
    writeCodeObject(headerFor(isa), 'all', Buffer.alloc(64), Buffer.from(code.buffer)),
  );
  const { stdout, status, stderr, error } = spawnSync(`llvm-objdump-${version}`, ['-dz', file], {
    encoding: 'latin1',
    maxBuffer: 2 ** 29,
  });
  rmSync(file);
  if (status !== 0) throw new Error(`llvm-objdump-${version} failed: ${error?.message ?? stderr}`);
  const readings = new Array<Reading | undefined>(instructions.length).fill(undefined);
  let start: number | undefined;
  for (const [, text = '', address = '', words = ''] of stdout.matchAll(LINE)) {
    const index = indexAt[(parseInt(address, 16) - (start ??= parseInt(address, 16))) / 4] ?? -1;
    if (index >= 0 && !text.startsWith('.'))
      readings[index] = { text, length: words.trim().split(' ').length };
  }
  return readings;
}

export function decodeWords(isa: Isa, words: readonly number[]): Decoded | undefined {
  try {
    return new Decoded({ isa, wordAt: (address) => (words[address / 4] ?? NOP) >>> 0 }, 0);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

const UNITS: readonly [RegExp, string][] = [
  [/^(image_|tbuffer_|buffer_.*format)/, 'image'],
  [/^(ds_gws|buffer_(wb|inv|gl)|s_gl1_inv|s_version|s_waitcnt)/, 'control'],
  [/^s_(load|store|buffer|atomic|dcache|mem|atc|sendmsg_rtn)/, 'smem'],
  [
    /^s_(nop|endpgm|c?branch|wake|barrier|set(kill|halt|prio)|sleep|sendmsg|trap|icache|..cperf|ttrace|clause|delay)/,
    'control',
  ],
  [/^s_(set_gpr_idx_(off|mode)|set_inst|wait_|round_mode|denorm_mode|code_end)/, 'control'],
  [/^(flat|global|scratch)_/, 'flat'],
  [/^buffer_/, 'buffer'],
  [/^ds_/, 'lds'],
  [/^v_/, 'valu'],
  [/^s_/, 'salu'],
];
const FLOWS: readonly [RegExp, string][] = [
  [/^s_branch/, 'branch'],
  [/^s_cbranch/, 'conditional'],
  [/^s_(endpgm|code_end)/, 'end'],
  ...['call', 'getpc', 'setpc', 'swappc'].map((flow): [RegExp, string] => [new RegExp(`^s_${flow}_`), flow]),
];
const NO_ACCESS = /^(ds_(nop|swizzle|b?permute)|s_(dcache|mem|atc|sendmsg))/;

function bytesOf(name: string): number {
  const [, count = 1] = /dwordx(\d+)/.exec(name) ?? [];
  const [, bits] = /_(?:[biuf]|bf)(\d+)(?:_d16(?:_hi)?)?$/.exec(name) ?? [];
  if (bits) return name.includes('_pk_') ? 4 : Number(bits) / 8;
  return name.includes('byte')
    ? 1
    : name.includes('short')
      ? 2
      : name.endsWith('_x2')
        ? 8
        : 4 * Number(count);
}

function registersIn(text: string, file: string): number[] {
  return [...text.matchAll(new RegExp(`\\b${file}(?:(\\d+)\\b|\\[(\\d+):(\\d+)\\])`, 'g'))].flatMap(
    ([, only, first = only, last = only]) =>
      Array.from({ length: Number(last) - Number(first) + 1 }, (_, index) => Number(first) + index),
  );
}

/** The numbered registers among the operands that make the address, and each offset. */
function addressIn(name: string, text: string, bytes: number): { registers: number[]; offsets: number[] } {
  const operands = text
    .slice(name.length)
    .replace(/ (offset\d?:|offen|idxen|glc|slc|dlc|sc|nt|lds).*/, '')
    .split(',');
  const toLds = /_lds_| lds\b/.test(text);
  const hasResult = !toLds && /load|read|_rtn|consume|append| (glc|sc0)\b(?<=atomic.*)/.test(text);
  let address: (string | undefined)[];
  if (/^(s|buffer)_/.test(name)) address = operands.slice(toLds ? 0 : 1);
  else if (name.startsWith('ds_'))
    address = /addtid|consume|append/.test(name) ? [] : [operands[Number(hasResult)]];
  else address = [operands[Number(hasResult)], name.startsWith('flat_') ? '' : operands.at(-1)];
  const joined = address.join(',');
  const field = (key: string): number => {
    const [, sign, digits = '0'] = new RegExp(`${key}(-?)(\\w+)`).exec(text) ?? [];
    return sign ? -Number(digits) : Number(digits);
  };
  const step = bytes * (/st(ride)?64/.test(name) ? 64 : 1);
  const twice = /^ds_\w*(2addr|(read|write|xchg)2)/.test(name);
  const offset = name.startsWith('s_') ? field('[ :](?=-?0x)') : field('offset:');
  return {
    registers: [...registersIn(joined, 's'), ...registersIn(joined, 'v').map((number) => VGPR + number)],
    offsets: twice
      ? [step * field('offset0:'), step * field('offset1:')]
      : toLds
        ? [offset, offset]
        : [offset],
  };
}

/** What is wrong with the decoder's view, if anything. */
export function disagreement(isa: Isa, decoded: Decoded, { text, length }: Reading): string | undefined {
  const [name = ''] = text.split(' ');
  const first = (table: readonly [RegExp, string][]): string | undefined =>
    table.find(([pattern]) => pattern.test(name))?.[1];
  const unit = first(UNITS);
  if (decoded.length !== length) return 'size';
  if (decoded.unit !== unit) return 'unit';
  if (decoded.flow !== first(FLOWS)) return 'flow';
  if (
    /branch|^s_call/.test(name) &&
    decoded.target !== 4 + 4 * ((Number(text.split(' ').at(-1)) << 16) >> 16)
  )
    return 'target';
  const namesExec =
    /^(s_(?!cmp|bitcmp|setreg|setpc|set_gpr|waitcnt)|v_(cmp|read))\S* exec|^v_\w*(_co_|div_scale|mad_.64)\S* \S+ exec/;
  const isAlu = unit === 'salu' || unit === 'valu';
  if (isAlu && !decoded.writesExec && (/^v_cmpx|saveexec|wrexec/.test(name) || namesExec.test(text)))
    return 'EXEC';
  if (decoded.writesExec && !/^v_cmpx|exec/.test(text)) return 'EXEC';
  if ((decoded.mark === 'matrix') !== /^v_(s?mfma|wmma)/.test(name)) return 'matrix';
  if (registersIn(text, 's').some((number) => number < isa.sgprLimit && number >= decoded.sgprEnd))
    return 'scalar registers';
  if (/\bm0\b/.test(text) && !decoded.usesM0) return 'M0';

  const reaches = ['smem', 'flat', 'buffer', 'lds'].includes(unit ?? '') && !NO_ACCESS.test(name);
  if (reaches !== (decoded.access !== undefined)) return 'access';
  if (!decoded.access) return undefined;
  const { space, pieces } = decoded.access;
  const kind = /^ds_(?!read|write|load|store_)|atomic/.test(name)
    ? 'atomic'
    : /load|read/.test(name)
      ? 'load'
      : 'store';
  if (space !== ({ s: 'scalar', ds: 'lds' }[name.replace(/_.*/, '')] ?? name.replace(/_.*/, '')))
    return 'space';
  if (pieces[0].kind !== kind || pieces[0].bytes !== bytesOf(name)) return 'kind or size of access';
  const { registers, offsets } = addressIn(name, text, bytesOf(name));
  if (String(pieces.map(({ offset }) => offset)) !== String(offsets)) return 'offset';
  const operands = text.slice(name.length).split(',');
  const firstData = name.startsWith('buffer_') || name.includes('addtid') ? 0 : 1;
  for (const [index, { data }] of pieces.entries()) {
    const [, file, number] = /([va])\[?(\d+)/.exec(operands[firstData + index] ?? '') ?? [];
    const isRight =
      data?.register === (file === 'a' ? AGPR : VGPR) + Number(number) &&
      data.isUpperHalf === name.includes('d16_hi');
    if (kind === 'store' && space !== 'scalar' && !isRight) return 'data';
  }
  const numbered = pieces[0].operands.filter((operand) => operand < isa.sgprLimit || operand > ZERO + 127);
  // Of a scalar buffer's descriptor only the address is used.
  const expected = name.startsWith('s_buffer')
    ? [...registers.slice(0, 2), ...registers.slice(4)]
    : registers;
  return String(numbered.toSorted()) === String(expected.toSorted()) ? undefined : 'operands of the address';
}

/** Gives each different encoding to llvm-objdump once. If all agree in size, the two have split the code alike. */
export class DecoderCheck {
  readonly faults: string[] = [];
  instructions = 0;
  encodings = 0;
  private readonly seen = new Set<number>();
  private waiting: number[][] = [];

  constructor(private readonly isa: Isa) {}

  add(instructions: readonly Decoded[]): void {
    this.instructions += instructions.length;
    for (const instruction of instructions) {
      const { first, second, third } = instruction;
      // 53 bits, so two of ten million encodings are very unlikely to be taken for one.
      const mixed = Math.imul(second ^ Math.imul(third, 0x85ebca6b), 0x9e3779b1) >>> 0;
      const key = ((first ^ Math.imul(mixed, 0xc2b2ae35)) >>> 0) * 2 ** 21 + (mixed >>> 11);
      if (this.seen.size === 2 ** 23) this.seen.clear();
      if (this.seen.size < this.seen.add(key).size) this.waiting.push(instruction.words);
    }
    if (this.waiting.length > 100_000) this.flush();
  }

  flush(): void {
    const { isa, waiting } = this;
    this.waiting = [];
    this.encodings += waiting.length;
    if (waiting.length === 0) return;
    const readings = readWithObjdump(isa, waiting, { isSpaced: false });
    // LLVM 19 cannot read RDNA's operands that are half a register, which newer compilers emit.
    const unread = waiting.filter((_, index) => !readings[index]);
    const second = unread.length > 0 ? readWithObjdump(isa, unread, { version: 22 }).reverse() : [];
    readings.forEach((first, index) => {
      const reading = first ?? second.pop();
      const words = waiting[index] ?? [];
      const fault = reading
        ? disagreement(isa, decodeWords(isa, words) as Decoded, reading)
        : 'whether it is an instruction';
      if (fault)
        this.faults.push(
          `the decoder and llvm-objdump differ in ${fault}: ${reading?.text ?? ''} (${words.map((word) => word.toString(16)).join(' ')})`,
        );
    });
  }
}
