// What all of the checker's probes share: a record on the GPU for each place in a kernel, and how findings leave it.
import { type ChannelField, compileProbe, type Probe } from '../../../core.js';

export interface Checks {
  readonly uninitialized: boolean;
  readonly races: boolean;
}

/** What a probe can find. Those within the same eight share a tally. */
export const PROBLEM = {
  outside: 1,
  outsideLds: 2,
  outsideScratch: 3,
  misaligned: 4,
  unwritten: 8,
  unwrittenLds: 9,
  race: 16,
  missedBarrier: 17,
  unwatchedBlock: 18,
} as const;

export const tallyOf = (problem: number): number => problem >> 3;

/** As `struct Site`, in bytes. */
export const SITE = {
  TALLY_BYTES: 16,
  ORIGINS: 48,
  INDEX: 56,
  BLAMES_CALLER: 60,
  SCRATCH: 64,
  LEAST_BYTES: 68,
  ROLE: 72,
  BYTES: 80,
} as const;

/** What an atomic operation does with the old value. */
export const ROLE = { other: 0, compareAndSwap: 1, exchange: 2 } as const;

/** What `report` sends: the problem, the site, the address, its size and kind, a detail, the call, and the earlier count. */
export const RECORD_FIELDS = [
  'u32',
  'u32',
  'u64',
  'u32',
  'u32',
  'u64',
  'u64',
] as const satisfies ChannelField[];

const enumOf = (name: string, values: Record<string, number>): string =>
  `namespace ${name} { enum : uint32_t { ${Object.entries(values)
    .map(([key, value]) => `${key} = ${value}`)
    .join(', ')} }; }`;

const COMMON = `
  ${enumOf('problem', PROBLEM)}
  ${enumOf('role', ROLE)}

  struct Site {
    struct { uint64_t count, lastReport; } tallies[3];
    uint64_t origins;  // a bit for each 64-bit word of the arguments that the address may be made from
    uint32_t index;
    uint32_t blamesCaller;
    uint32_t scratchBytes;  // 0 if the launch decides
    uint32_t leastBytes;    // of a load that the compiler may have widened; otherwise 0
    uint32_t role;
  };

  // Code such as atomicAdd's, which is not inlined at -O0, goes by the line that called it.
  constexpr int kCaller = 15;
  HIPX_INLINE uint32_t blamedIndex(uint32_t index, bool blamesCaller) {
    const uint32_t caller = hipx::waveValue<kCaller>();
    return blamesCaller && caller != 0 ? caller : index;
  }

  HIPX_INLINE Site* blamed(Site* site) { return site - site->index + blamedIndex(site->index, site->blamesCaller); }

  // Past the cache of the compute unit.
  template <class T>
  HIPX_INLINE T load(T* address) { return __hip_atomic_load(address, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }

  template <class T>
  HIPX_INLINE T* at(uint64_t address) { return (T*)(__attribute__((address_space(1))) T*)address; }

  // Every active lane counts, but only the first in each launch travels.
  HIPX_INLINE void report(Site* site, hipx::Channel out, uint32_t what, hipx::Access access, uint32_t detail) {
    const uint32_t lanes = __popcll(hipx::activeLanes());
    if (!hipx::isFirstLane()) return;
    auto& tally = site->tallies[what >> 3];
    const uint64_t call = hipx::dispatch().callId, key = call << 5 | what;
    const uint64_t earlier = atomicAdd(&tally.count, lanes);
    if (atomicExch(&tally.lastReport, key) != key)
      out.send(what, site->index, access.address, access.bytes | uint32_t(access.kind) << 8, detail, call, earlier);
  }`;

export const NOTE_CALLER = `
  HIPX_PROBE void noteCaller(uint32_t index) { hipx::setWaveValue<kCaller>(index); }`;

export function probeOf(checks: Checks, ...parts: string[]): Probe {
  const flags = `constexpr bool kFindsUnwritten = ${checks.uninitialized}, kFindsRaces = ${checks.races};`;
  return compileProbe([flags, COMMON, ...parts].join('\n'));
}
