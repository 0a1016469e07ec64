// Shows how a program behaves on a GPU with less memory: GPU_MIB, or 256 MiB.
import { hip, hipError_t, onAlloc, onExit, onFree, type Operation } from 'hipx';

const limit = BigInt(process.env.GPU_MIB ?? 256) << 20n;
const usage = new Map<string, bigint>();
const used = ({ pid, device }: Pick<Operation, 'pid' | 'device'>): bigint =>
  usage.get(`${pid} ${device}`) ?? 0n;
const count = (on: Operation, bytes: bigint): void => {
  usage.set(`${on.pid} ${on.device}`, used(on) + bytes);
};
const isOnGpu = (kind: string): boolean => ['device', 'mapped', 'array'].includes(kind);

onAlloc({ before: true }, (request) => {
  if (isOnGpu(request.kind) && used(request) + request.size > limit)
    request.skip(hipError_t.hipErrorOutOfMemory);
});
onAlloc((alloc) => {
  if (isOnGpu(alloc.kind)) count(alloc, alloc.size);
});
onFree((free) => {
  if (free.allocation && isOnGpu(free.allocation.kind)) count(free, -free.allocation.size);
});

onExit('hipMemGetInfo', ({ free, total }, { pid }) => {
  const device = { value: 0 };
  hip.hipGetDevice(device);
  const taken = used({ pid, device: device.value });
  if (!free.isNull) free.value = taken < limit ? limit - taken : 0n;
  if (!total.isNull) total.value = limit;
});
onExit('hipGetDeviceProperties', (args) => {
  args.prop.value.totalGlobalMem = limit;
});
