// npm run bench [-- NAME...] runs test/bench/NAME.bench.ts, or all of them.
import { readdirSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { type Benchmark, formatTable } from './harness/table.js';
import { report } from '../../sdk/ts/setup/build-step.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';
import { formatVersion } from '../../sdk/ts/setup/rocm.js';
import { releaseUnderTest } from '../../scripts/lib/releases.js';
import { main } from '../../scripts/lib/script.js';
import { setUp, setUpRelease } from '../../scripts/lib/set-up.js';

const SUFFIX = '.bench.ts';
const benchDir = join(packageRoot, 'test/bench');

function chooseBenchmarks(wanted: readonly string[]): readonly string[] {
  const files = readdirSync(benchDir).filter((file) => file.endsWith(SUFFIX));
  const names = files.map((file) => file.slice(0, -SUFFIX.length)).sort();
  const unknown = wanted.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new HipxError(`no benchmark is called "${unknown}"; there are ${names.join(', ')}`);
  return wanted.length > 0 ? wanted : names;
}

async function describeMachine(): Promise<string> {
  const { gpu, release } = await import('../support/release.js'); // only now is ROCm sure to be there
  return (
    `HIP ${formatVersion(release.version)} on a ${gpu.physical ? 'physical' : 'virtual'} ${gpu.gfx}; ` +
    `${availableParallelism()} cores of ${cpus()[0]?.model ?? 'an unknown CPU'}; Node ${process.versions.node}`
  );
}

await main(async () => {
  const names = chooseBenchmarks(parseArgs({ allowPositionals: true }).positionals);
  await setUpRelease(releaseUnderTest(), await setUp('bench'));
  console.log(await describeMachine());

  let status = 0;
  for (const name of names) {
    console.log(`\n## ${name}\n`);
    try {
      const module = (await import(pathToFileURL(join(benchDir, name + SUFFIX)).href)) as {
        default: Benchmark;
      };
      console.log(formatTable(await module.default()));
    } catch (error) {
      report(`the benchmark ${name} failed: ${(error as Error).stack ?? String(error)}`);
      status = 1;
    }
  }
  return status;
});
