// The cases that all targets share are written for gfx9. This turns their code into RDNA3's.

/** What RDNA3 has no counterpart of. */
const ABSENT = new RegExp(
  [
    /_sdwa|accvgpr|v_pk_mov|v_pk_(add|mul|fma)_f32|v_fmac_f64|_legacy_[fui]16|v_subrev_u16|v_dot2_u32|v_dot\dc?_i32_i\d/,
    /v_cmpx?_[ft]_[ui]16|wave_(sh|ro)|row_bcast|s_ff0|s_store_dword|\bs_atomic|s_mem(real)?time|s_set_gpr_idx/,
    /s_dcache_(wb|inv_vol)|ds_add(_rtn)?_f64|atomic_(add|min|max)_f64|atomic_pk_add/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

export function existsOnRdna(code: string): boolean {
  return !ABSENT.test(code);
}

function movedType(type: string): string {
  const words = /^dword(?:x(\d+))?$/.exec(type);
  if (words) return `b${32 * Number(words[1] ?? 1)}`;
  return `${{ byte: 'b', short: 'b' }[type] ?? (type.startsWith('u') ? 'u' : 'i')}${type.endsWith('byte') ? 8 : 16}`;
}

function atomicName(operation: string, wide: string | undefined): string {
  const [, sign, bound] = /^([su])(min|max)$/.exec(operation) ?? [];
  const type = sign === 's' ? 'i' : /swap|and|or/.test(operation) ? 'b' : 'u';
  return `_atomic_${bound ?? operation}_${type}${wide ? 64 : 32}`;
}

/** Of every mnemonic in the text. */
export function rdnaNames(text: string): string {
  return text
    .replace(
      /(_load_|_store_)(dword\w*|[us]?byte|[us]?short)(?:_(d16(?:_hi)?))?\b/g,
      (_, verb: string, type: string, half?: string) =>
        [verb, half ? `${half}_` : '', movedType(type)].join(''),
    )
    .replace(/_atomic_([a-z]+)(_x2)?\b/g, (_, operation: string, wide?: string) =>
      atomicName(operation, wide),
    )
    .replace(/\bds_(read|write)(2?)(st64)?/g, (_, verb: string, two: string, far?: string) =>
      [verb === 'read' ? 'ds_load' : 'ds_store', two && '_2addr', far && '_stride64'].join(''),
    )
    .replace(/\bs_(and|or)n([12])/g, (_, logic: string, n: string) => `s_${logic}_not${Number(n) - 1}`)
    .replace(/\bv_(add|sub|subrev)_([ui]\d\d)/g, 'v_$1_nc_$2')
    .replace(/\bv_(add|sub)[cb](rev)?_co/g, 'v_$1$2_co_ci')
    .replace(/\b(v_cmpx?)_tru/g, '$1_t')
    .replaceAll('ds_wrxchg', 'ds_storexchg')
    .replaceAll('ds_cmpst_', 'ds_cmpstore_')
    .replaceAll('s_ff1', 's_ctz')
    .replaceAll('s_flbit_i32_b', 's_clz_i32_u')
    .replaceAll('s_flbit', 's_cls')
    .replaceAll('v_ffbl', 'v_ctz_i32')
    .replaceAll('v_ffbh_u32', 'v_clz_i32_u32')
    .replaceAll('v_ffbh_i32', 'v_cls_i32')
    .replaceAll('v_cvt_flr', 'v_cvt_floor')
    .replaceAll('v_cvt_rpi', 'v_cvt_nearest')
    .replaceAll('v_cvt_pkrtz', 'v_cvt_pk_rtz')
    .replaceAll('v_mul_legacy', 'v_mul_dx9_zero')
    .replaceAll('v_dot2c', 'v_dot2acc')
    .replaceAll('row_newbcast', 'row_share');
}

/** Scalar registers are written to memory by the first lane, through v120 to v124 and s[100:101]. */
function throughFirstLane(
  _: string,
  operation: string,
  data: string,
  base: string,
  offset: string,
  returns?: string,
): string {
  const [, file = '', first = '', last = first] = /^([a-z]+)\[?(\d+)(?::(\d+))?/.exec(data) ?? [];
  const words = Array.from({ length: Number(last) - Number(first) + 1 }, (_unused, n) => n);
  const vectors = `v[120:${119 + words.length}]`;
  return [
    's_mov_b64 s[100:101], exec\ns_mov_b64 exec, 1',
    ...words.map((n) => `v_mov_b32 v${120 + n}, ${file}${Number(first) + n}`),
    `v_mov_b32 v124, ${offset}`,
    `global_${operation} ${returns ? `${vectors}, ` : ''}v124, ${vectors}, ${base}${returns ?? ''}`,
    ...(returns
      ? words.map((n) => `s_waitcnt 0\nv_readfirstlane_b32 ${file}${Number(first) + n}, v${120 + n}`)
      : []),
    's_mov_b64 exec, s[100:101]',
  ].join('\n');
}

function withNarrowMasks(line: string): string {
  const narrowed = line.replace(/\bvcc\b/g, 'vcc_lo');
  if (!/_co_|v_div_scale|v_mad_[ui]64/.test(line)) return narrowed;
  const carry = narrowed.replace(/^([^,]*, )s\[(\d+):\d+\]/, '$1s$2');
  return line.includes('_ci_') ? carry.replace(/s\[(\d+):\d+\]\s*$/, 's$1') : carry;
}

export function rdnaCode(code: string, lanes: number): string {
  const withoutScalarStores = code
    .replace(/\bs_((?:store|atomic)_\w+) (\S+), (\S+), (\w+)( glc)?/g, throughFirstLane)
    .replace(/\bs_dcache_wb\b/g, 's_waitcnt_vscnt null, 0');
  const wide = rdnaNames(withoutScalarStores)
    .replace(/(\bv_cmpx\w+) vcc,/g, '$1')
    .replace(/(\bv_(rcp|rsq|sqrt|exp|log|sin|cos)_.*)\s*s_nop 0/g, '$1\ns_waitcnt_depctr depctr_va_vdst(0)');
  return lanes === 64 ? wide : wide.replace(/\bv_.*/g, withNarrowMasks);
}
