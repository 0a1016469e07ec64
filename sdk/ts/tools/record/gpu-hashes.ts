// Hashes large allocations on the GPU, so that only the chunks which have changed are fetched. This serves the kernels
// that have no probes, on any target.
import { currentProcess, hip, type HookedProcess, memory, onEnter, withoutTimeLimit } from '../../core.js';
import { NOT_READY, RELAXED_CAPTURE } from '../../api/enums.js';
import type { hipFunction_t, hipModule_t, hipStream_t } from '../../index.js';
import { HipxError } from '../../base/error.js';
import { entryOf } from '../../base/group.js';
import { sleepSync } from '../../base/sleep.js';
import { CHUNK_BYTES, HASH_BYTES } from '../../formats/recording/content-format.js';
import { runClang } from '../../setup/clang.js';

const LANES = 64;
/** For less, copying all of it is as quick. */
const LEAST_HASHED_BYTES = 16 * 2 ** 20;
const CHUNKS_AT_ONCE = 2 ** 14;
const TIME_LIMIT_MS = 60_000;
const NON_BLOCKING = 1;
/** The kernel's block of pinned memory has the list of its arguments, their values, the hashes, and its code. */
const AT = { values: 32, hashes: 64, code: 64 + CHUNKS_AT_ONCE * HASH_BYTES } as const;

/** A block hashes a chunk. Each step can be undone, so a change of one word always changes its thread's state. */
const SOURCE = `
  using u64 = unsigned long;
  struct alignas(16) Pair { u64 a, b; };
  __attribute__((device)) static u64 mixed(u64 x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }
  extern "C" __attribute__((global)) void hipx_hash(const Pair* data, Pair* hashes) {
    static __attribute__((shared)) Pair states[${LANES}];
    const unsigned thread = __builtin_amdgcn_workitem_id_x(), chunk = __builtin_amdgcn_workgroup_id_x();
    Pair state{mixed(2 * thread + 1), mixed(2 * thread + 2)};
    const auto add = [&](Pair next) {
      state.a = mixed(state.a ^ next.a) + state.b;
      state.b = mixed(state.b ^ next.b) + state.a;
    };
    data += chunk * (${CHUNK_BYTES} / sizeof(Pair));
    for (unsigned at = thread; at < ${CHUNK_BYTES} / sizeof(Pair); at += ${LANES}) add(data[at]);
    for (unsigned half = ${LANES} / 2; half > 0; half /= 2) {
      add({});
      states[thread] = state;
      __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
      __builtin_amdgcn_s_barrier();
      __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
      if (thread < half) add(states[thread + half]);
      __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
      __builtin_amdgcn_s_barrier();
    }
    if (thread == 0) hashes[chunk] = state;
  }`;

interface Loaded {
  readonly kernel: hipFunction_t;
  readonly stream: hipStream_t;
  readonly block: bigint;
}

function check(status: number): void {
  if (status !== 0) throw new HipxError(`HIP gave error ${status}`);
}

function load(device: number): Loaded {
  const properties = { value: {} as { gcnArchName?: string } };
  check(hip.hipGetDeviceProperties(properties, device));
  const target = `--offload-arch=${properties.value.gcnArchName?.split(':')[0]}`;
  // Every release of HIP loads version 4.
  const flags =
    '-x hip --cuda-device-only --no-gpu-bundle-output -nogpuinc -nogpulib -mcode-object-version=4 -O2';
  const code = runClang([...flags.split(' '), target], SOURCE, SOURCE);
  const [block, module] = [{ value: 0n }, { value: 0n as hipModule_t }];
  const [kernel, stream] = [{ value: 0n as hipFunction_t }, { value: 0n as hipStream_t }];
  check(hip.hipHostMalloc(block, BigInt(AT.code + code.length), 0));
  memory.write(block.value + BigInt(AT.code), code);
  check(hip.hipModuleLoadData(module, block.value + BigInt(AT.code)));
  check(hip.hipModuleGetFunction(kernel, module.value, 'hipx_hash'));
  check(hip.hipStreamCreateWithFlags(stream, NON_BLOCKING));
  return { kernel: kernel.value, stream: stream.value, block: block.value };
}

function hashChunks({ kernel, stream, block }: Loaded, address: bigint, count: number): Buffer {
  const values = block + BigInt(AT.values);
  memory.write(block, BigUint64Array.of(values, values + 8n, 0n, 0n, address, block + BigInt(AT.hashes)));
  check(hip.hipModuleLaunchKernel(kernel, count, 1, 1, LANES, 1, 1, 0, stream, block, 0n));
  // The stream may share a queue with work that waits for the program.
  const start = performance.now();
  let status: number;
  while (
    (status = Number(hip.hipStreamQuery(stream))) === NOT_READY &&
    performance.now() < start + TIME_LIMIT_MS
  )
    sleepSync((performance.now() - start) / 8);
  check(status);
  return memory.read(block + BigInt(AT.hashes), count * HASH_BYTES);
}

export class GpuHasher {
  /** By device. Null once it has failed there. */
  private readonly loaded = new Map<HookedProcess, Map<number, Loaded | null>>();
  /** Other threads' hooks run during its calls, and must not use the same block. */
  private isBusy = false;

  start(): void {
    onEnter('hipDeviceReset', () => void this.loaded.delete(currentProcess()));
  }

  static suits({ kind, size, address }: { kind: string; size: number; address: bigint }): boolean {
    return kind === 'device' && size >= LEAST_HASHED_BYTES && address % 16n === 0n;
  }

  /** Those of the whole chunks. Undefined if it cannot be done now, or if `after` has work that has not ended. */
  hashes(device: number, address: bigint, size: number, after?: hipStream_t): Buffer | undefined {
    const own = entryOf(this.loaded, currentProcess(), () => new Map<number, Loaded | null>());
    if (this.isBusy || own.get(device) === null) return undefined;
    // In any other mode, these calls would ruin the captures of other streams.
    const [mode, current] = [{ value: RELAXED_CAPTURE }, { value: 0 }];
    this.isBusy = true;
    try {
      hip.hipThreadExchangeStreamCaptureMode(mode);
      hip.hipGetDevice(current);
      if (after !== undefined && Number(hip.hipStreamQuery(after)) !== 0) return undefined;
      check(hip.hipSetDevice(device));
      return withoutTimeLimit(() => {
        const loaded = entryOf(own, device, () => load(device)) as Loaded;
        const chunks = Math.floor(size / CHUNK_BYTES);
        const parts = Array.from({ length: Math.ceil(chunks / CHUNKS_AT_ONCE) }, (_, part) => {
          const first = part * CHUNKS_AT_ONCE;
          return hashChunks(
            loaded,
            address + BigInt(first * CHUNK_BYTES),
            Math.min(CHUNKS_AT_ONCE, chunks - first),
          );
        });
        return Buffer.concat(parts);
      });
    } catch (error) {
      if (!(error instanceof HipxError)) throw error;
      own.set(device, null);
      return undefined;
    } finally {
      this.isBusy = false;
      hip.hipSetDevice(current.value);
      hip.hipThreadExchangeStreamCaptureMode(mode);
    }
  }
}
