// All that a test of other people's software needs.
export { LIBRARIES, LLAMA, TRITON } from '../../../scripts/lib/software.js';
export * from '../../support/index.js';
export * from './programs.js';
export type { Target } from './ways.js';
export * from './workload.js';
export * from './gemm.js';
export * from './ggml.js';
export * from './rccl.js';
export * from './rewriting.js';
