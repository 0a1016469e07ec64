// npm run build [-- --rocm DIR]
import { parseArgs } from 'node:util';
import { ensureBuilt } from '../setup/build.js';
import { main } from './lib/script.js';

await main(async () => {
  const { values } = parseArgs({ options: { rocm: { type: 'string' } } });
  await ensureBuilt({ rocm: values.rocm, checkSources: true });
  return 0;
});
