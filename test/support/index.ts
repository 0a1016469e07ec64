// All that an integration test needs. Unit tests import files.js, process.js and scratch.js, which need no ROCm.
export { packageRoot } from '../../sdk/ts/base/installation.js';
export * from './compile.js';
export * from './files.js';
export * from './headers.js';
export * from './own-build.js';
export * from './process.js';
export * from './release.js';
export * from './run.js';
export * from './scratch.js';
export * from './skip.js';
