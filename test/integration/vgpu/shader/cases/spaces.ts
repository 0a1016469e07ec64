// The ways in which an instruction can reach the window of memory. Each lane's offset into it is in v8.
import { ALL_LANES, type Machine, WINDOW_BYTES } from '../machine.js';
import { hasScratchInstructions, isRdna, scratchAccess } from '../target.js';
import type { Random } from '../values.js';

/** Every access adds this as its immediate offset. */
export const OFFSET = 8;
const SLICE_BYTES = 32;

export interface Space {
  prefix: 'global' | 'flat' | 'buffer' | 'scratch' | 'ds';
  /** Each lane sees only its own slice of the window. */
  private?: boolean;
  /** The code for an access, with what sets it up. `result` and `data` are operands, or empty. */
  access(name: string, result: string, data: string, modifiers?: string): string;
}

function list(...operands: string[]): string {
  return operands.filter(Boolean).join(', ');
}

/** Runs `code` on a copy of the window in LDS or scratch, which each lane makes of its slice. */
export function onCopy(where: 'lds' | 'scratch', code: string): string {
  // A wave of 32 needs a second round to copy all of the window.
  const otherHalf = (line: (data: string, at: number) => string): string =>
    `v_xor_b32 v22, ${WINDOW_BYTES / 2}, v22\n${[0, 16].map((at) => line('v[24:27]', at)).join('\n')}`;
  const halves = (line: (data: string, at: number) => string): string =>
    `s_mov_b64 s[40:41], exec
     s_mov_b64 exec, -1
     v_lshlrev_b32 v22, 3, v19
     ${[0, 16].map((at) => line('v[24:27]', at)).join('\n')}
     ${isRdna && where === 'lds' ? otherHalf(line) : ''}
     s_mov_b64 exec, s[40:41]`;
  const copyIn = halves((data, at) => {
    const write =
      where === 'lds'
        ? `ds_write_b128 v22, ${data} offset:${at}`
        : scratchAccess('store', 'dwordx4', data, at);
    return `global_load_dwordx4 ${data}, v22, s[12:13] offset:${at}\ns_waitcnt 0\n${write}`;
  });
  const copyOut = halves((data, at) => {
    const read =
      where === 'lds' ? `ds_read_b128 ${data}, v22 offset:${at}` : scratchAccess('load', 'dwordx4', data, at);
    return `${read}\ns_waitcnt 0\nglobal_store_dwordx4 v22, ${data}, s[12:13] offset:${at}`;
  });
  return [copyIn, code, copyOut].join('\n');
}

const POINTER = `v_mov_b32 v21, s13
                 v_add_co_u32 v20, s[42:43], s12, v8
                 s_nop 1
                 v_addc_co_u32 v21, s[42:43], 0, v21, s[42:43]`;

function flatAccess(name: string, result: string, data: string, modifiers = ''): string {
  return `${name} ${list(result, 'v[20:21]', data)} offset:${OFFSET} ${modifiers}`;
}

function aperture(base: string, mask: number): string {
  return `s_mov_b64 s[42:43], ${base}\nv_mov_b32 v21, s43\nv_and_b32 v20, ${mask}, v8`;
}

export const LDS: Space = {
  prefix: 'ds',
  access: (name, result, data, modifiers = `offset:${OFFSET}`) =>
    onCopy('lds', `${name} ${list(result, 'v8', data)} ${modifiers}`),
};

export const GLOBAL: Space = {
  prefix: 'global',
  access: (name, result, data, modifiers = '') =>
    `${name} ${list(result, 'v8', data, 's[12:13]')} offset:${OFFSET} ${modifiers}`,
};

export const FLAT_GLOBAL: Space = {
  prefix: 'flat',
  access: (...parts) => `${POINTER}\n${flatAccess(...parts)}`,
};

export const FLAT_LDS: Space = {
  prefix: 'flat',
  access: (...parts) => onCopy('lds', `${aperture('src_shared_base', -1)}\n${flatAccess(...parts)}`),
};

/** In a descriptor's last word: 32-bit data, and on RDNA a range in bytes. */
export const RAW_FORMAT: number = isRdna ? 0x30014000 : 0x20000;

/** In its second word. */
export const SWIZZLES: number = 2 ** (isRdna ? 30 : 31);

/** Puts a descriptor of the window in s[44:47]. It leaves SCC as it was. */
export function describeBuffer(
  records: string | number = WINDOW_BYTES,
  second = 0,
  fourth = RAW_FORMAT,
): string {
  return `s_mov_b32 s44, s12\ns_pack_lh_b32_b16 s45, s13, ${second}\ns_mov_b32 s46, ${records}\ns_mov_b32 s47, ${fourth}`;
}

export const BUFFER: Space = {
  prefix: 'buffer',
  // An atomic returns its result in place of its data.
  access: (name, result, data, modifiers = '') =>
    `${describeBuffer()}\n${name} ${data || result}, v8, s[44:47], 4 offen offset:${OFFSET - 4} ${modifiers}`,
};

/** The lane's offset into its own slice is in v20. */
function inScratch(prefix: Space['prefix'], access: Space['access']): Space {
  return {
    prefix,
    private: true,
    access: (...parts) => onCopy('scratch', `v_and_b32 v20, ${SLICE_BYTES - 1}, v8\n${access(...parts)}`),
  };
}

const SCRATCH = hasScratchInstructions
  ? inScratch(
      'scratch',
      (name, result, data) =>
        `s_movk_i32 s42, 4\n${name} ${list(result, 'v20', data, 's42')} offset:${OFFSET - 4}`,
    )
  : // The scalar offset counts the bytes of all 64 lanes.
    inScratch(
      'buffer',
      (name, result, data) =>
        `s_movk_i32 s42, 4 * 64\n${name} ${result || data}, v20, s[0:3], s42 offen offset:${OFFSET - 4}`,
    );

/** MI200 takes a vector or a scalar offset, not both, and needs in FLAT_SCRATCH what the virtual GPU offers for it. */
const FLAT_SCRATCH = inScratch(
  'scratch',
  (name, result, data) =>
    `s_mov_b32 flat_scratch_lo, 0x7c400000
     s_mov_b32 flat_scratch_hi, 0x5c4a
     ${name} ${list(result, 'v20', data, 'off')} offset:${OFFSET}`,
);

export const VECTOR_MEMORY: Space[] = [
  BUFFER,
  SCRATCH,
  ...(hasScratchInstructions ? [] : [FLAT_SCRATCH]),
  GLOBAL,
  FLAT_GLOBAL,
  FLAT_LDS,
  {
    prefix: 'global',
    access: (name, result, data) => `${POINTER}
      v_add_co_u32 v20, s[42:43], 64, v20
      s_nop 1
      v_addc_co_u32 v21, s[42:43], 0, v21, s[42:43]
      ${name} ${list(result, 'v[20:21]', data, 'off')} offset:${OFFSET - 64}`,
  },
  {
    prefix: 'flat',
    private: true,
    access: (...parts) =>
      onCopy('scratch', `${aperture('src_private_base', SLICE_BYTES - 1)}\n${flatAccess(...parts)}`),
  },
];

/** By round: one after the other, scattered, and within the lane's own slice. */
export function chooseOffsets(
  machine: Machine,
  random: Random,
  round: number,
  space: Space,
  size: number,
  alignment = 1,
): void {
  const pattern = space.private ? 2 : round % 3;
  const aligned = (limit: number): number => alignment * random.below(Math.floor(limit / alignment) + 1);
  for (const lane of ALL_LANES) {
    const own = lane * SLICE_BYTES + aligned(SLICE_BYTES - OFFSET - size);
    machine.setV(8, lane, BigInt([lane * size, aligned(WINDOW_BYTES / 8), own][pattern] ?? 0));
  }
}

export function offsetOf(machine: Machine, lane: number): number {
  return Number(machine.v(8, lane)) + OFFSET;
}
