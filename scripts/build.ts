// npm run build [-- --rocm DIR]
import { parseArgs } from 'node:util';
import { main } from './lib/script.js';
import { setUp } from './lib/set-up.js';

await main(async () => {
  await setUp('build', parseArgs({ options: { rocm: { type: 'string' } } }).values.rocm);
  return 0;
});
