// What hipx adds to the start of every program.
import {
  compile,
  hipx,
  interleavedMedians,
  milliseconds,
  type Row,
  run,
  scratchFile,
  sdkLibrary,
  succeeded,
} from './harness/index.js';

const TOOL = `import { onEnter } from 'hipx';\nonEnter('hipMalloc', (args) => { args.size += 4096n; });\n`;

export default async function startUp(): Promise<Row[]> {
  const tool = scratchFile('tool.ts', TOOL);
  const program = await compile('session/lifecycle.c', { link: ['hip'] });
  const env = { LD_PRELOAD: sdkLibrary, HIPX_TOOLS: tool };
  // With this, most of Node's own start goes on reading certificates, which flatters the ratio.
  delete process.env.NODE_EXTRA_CA_CERTS;
  const times = await interleavedMedians(
    {
      node: () => milliseconds(() => run('node', ['-e', '0']).then(succeeded)),
      launcher: () => milliseconds(() => hipx(['run', tool, '--', 'true']).then(succeeded)),
      bare: () => milliseconds(() => run(program, ['once']).then(succeeded)),
      ownHost: () => milliseconds(() => run(program, ['once'], { env }).then(succeeded)),
    },
    { rounds: 15, warmUp: 2 },
  );
  const peer = { name: 'node -e 0', value: times.node };
  return [
    { figure: 'hipx run tool.ts -- true', unit: 'ms', ours: times.launcher, peer, aim: { ratioAtMost: 2.5 } },
    { figure: 'HIPX_TOOLS=tool.ts, with no launcher', unit: 'ms', ours: times.ownHost - times.bare, peer },
  ];
}
