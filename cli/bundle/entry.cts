// The root of dist/hipx.cjs. Nothing in the bundle runs until one of these asks for it.
/* eslint-disable @typescript-eslint/no-require-imports -- only `require` is both lazy and synchronous */
module.exports = {
  runCommand: (): unknown => require('../main.js'),
  loadCore: (): unknown => require('../../sdk/ts/core.js'),
  loadTools: (): unknown => require('../../sdk/ts/tools.js'),
};
