export const RCCL_ENVIRONMENT: NodeJS.ProcessEnv = {
  // The ranks find each other through sockets, which stay on this machine.
  NCCL_SOCKET_IFNAME: 'lo',
  NCCL_IB_DISABLE: '1',
  NCCL_RAS_ENABLE: '0',
  NCCL_DEBUG: 'WARN',
  // On gfx942, RCCL refuses to start without this unless it can read a recent firmware's version.
  HSA_NO_SCRATCH_RECLAIM: '1',
};
