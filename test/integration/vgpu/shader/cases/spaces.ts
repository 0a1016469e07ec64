// The ways in which an instruction can reach the window of memory. Each lane's offset into it is in v8.
import { ALL_LANES, type Machine, WINDOW_BYTES } from '../machine.js';
import type { Random } from '../values.js';

/** Every access adds this as its immediate offset. */
export const OFFSET = 8;
const SLICE_BYTES = 32;

export interface Space {
  prefix: 'global' | 'flat' | 'buffer' | 'ds';
  /** Each lane sees only its own slice of the window. */
  private?: boolean;
  /** The code for an access, with what sets it up. `result` and `data` are operands, or empty. */
  access(name: string, result: string, data: string, modifiers?: string): string;
}

function list(...operands: string[]): string {
  return operands.filter(Boolean).join(', ');
}

/** Runs `code` on a copy of the window in LDS or scratch, which each lane makes of its slice. */
function onCopy(where: 'lds' | 'scratch', code: string): string {
  const halves = (line: (data: string, at: number) => string): string =>
    `s_mov_b64 s[40:41], exec
     s_mov_b64 exec, -1
     v_lshlrev_b32 v22, 3, v19
     ${[0, 16].map((at) => line('v[24:27]', at)).join('\n')}
     s_mov_b64 exec, s[40:41]`;
  const buffer = (verb: string, data: string, at: number): string =>
    `buffer_${verb}_dwordx4 ${data}, off, s[0:3], 0 offset:${at}`;
  const copyIn = halves((data, at) => {
    const write = where === 'lds' ? `ds_write_b128 v22, ${data} offset:${at}` : buffer('store', data, at);
    return `global_load_dwordx4 ${data}, v22, s[12:13] offset:${at}\ns_waitcnt 0\n${write}`;
  });
  const copyOut = halves((data, at) => {
    const read = where === 'lds' ? `ds_read_b128 ${data}, v22 offset:${at}` : buffer('load', data, at);
    return `${read}\ns_waitcnt 0\nglobal_store_dwordx4 v22, ${data}, s[12:13] offset:${at}`;
  });
  return [copyIn, code, copyOut].join('\n');
}

const POINTER = `v_mov_b32 v21, s13
                 v_add_co_u32 v20, s[42:43], s12, v8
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

export const VECTOR_MEMORY: Space[] = [
  GLOBAL,
  FLAT_GLOBAL,
  FLAT_LDS,
  {
    prefix: 'global',
    access: (name, result, data) => `${POINTER}
      v_add_co_u32 v20, s[42:43], 64, v20
      v_addc_co_u32 v21, s[42:43], 0, v21, s[42:43]
      ${name} ${list(result, 'v[20:21]', data, 'off')} offset:${OFFSET - 64}`,
  },
  {
    prefix: 'flat',
    private: true,
    access: (...parts) =>
      onCopy('scratch', `${aperture('src_private_base', SLICE_BYTES - 1)}\n${flatAccess(...parts)}`),
  },
  {
    prefix: 'buffer',
    private: true,
    // The scalar offset counts the bytes of all 64 lanes.
    access: (name, result, data) =>
      onCopy(
        'scratch',
        `v_and_b32 v20, ${SLICE_BYTES - 1}, v8
        s_movk_i32 s42, 4 * 64
        ${name} ${result || data}, v20, s[0:3], s42 offen offset:${OFFSET - 4}`,
      ),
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
