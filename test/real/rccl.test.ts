import { compileWith, expectErrorsWithin, LIBRARIES, releaseWithin, testWorkload } from './harness/index.js';

const release = releaseWithin(LIBRARIES);

testWorkload({
  name: "RCCL's all-reduce",
  release,
  targets: ['gfx90a', 'gfx942', 'gfx1100'],
  gpus: 2,
  kernels: [/ncclDevKernel/],
  prepare: async () => ({
    command: [await compileWith('rccl', 'all_reduce.cpp', release)],
    env: {
      // The ranks find each other through sockets, which stay on this machine.
      NCCL_SOCKET_IFNAME: 'lo',
      NCCL_IB_DISABLE: '1',
      NCCL_RAS_ENABLE: '0',
      NCCL_DEBUG: 'WARN',
      // On gfx942, RCCL refuses to start without this unless it can read a recent firmware's version.
      HSA_NO_SCRATCH_RECLAIM: '1',
    },
    check: (result) => expectErrorsWithin(result, { 'GPU 0': 0, 'GPU 1': 0 }),
  }),
});
