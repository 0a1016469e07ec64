// What hipx adds to the start of every program.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fetchLlama } from './harness/llama.js';
import {
  compile,
  hipx,
  hipxOnGpu,
  interleavedMedians,
  milliseconds,
  type Row,
  run,
  scratchDir,
  scratchFile,
  sdkLibrary,
  succeeded,
} from './harness/index.js';

const TOOL = `import { onEnter } from 'hipx';\nonEnter('hipMalloc', (args) => { args.size += 4096n; });\n`;

/** The program's own CPU time, without Node's, for registering its kernels and finding the GPU. */
async function llamaRow(): Promise<Row> {
  const STARTS = 10; // `time` counts in steps of 10 ms
  const { ggmlCommand, ggmlEnvironment, ggmlRelease } = await fetchLlama();
  const cwd = scratchDir();
  const options = { cwd, vgpu: 1, env: { ...ggmlEnvironment, HIPX_BUILD_DIR: ggmlRelease.build.dir } };
  const loop = `for start in $(seq ${STARTS}); do "$@" --list-devices || exit; done`;
  const args = [
    '--format=%U %S',
    '--output=used',
    'sh',
    '-c',
    loop,
    'sh',
    ...ggmlCommand('bin/llama-debug', cwd, 'gpu'),
  ];
  const tool = scratchFile('tool.ts', `import { onLaunch } from 'hipx'; onLaunch(() => {});`);
  const used = (): number => {
    const [user = NaN, system = NaN] = readFileSync(join(cwd, 'used'), 'utf8').split(' ').map(Number);
    return (1000 * (user + system)) / STARTS;
  };
  const { bare, hooked } = await interleavedMedians(
    {
      bare: () => run('time', args, options).then(succeeded).then(used),
      hooked: () =>
        hipxOnGpu(['run', tool], ['time', ...args], options)
          .then(succeeded)
          .then(used),
    },
    { rounds: 9, warmUp: 1 },
  );
  const figure = 'Starting llama.cpp under a tool with an onLaunch';
  return {
    figure,
    unit: 'ms of CPU',
    ours: hooked,
    peer: { name: 'bare', value: bare },
    aim: { ratioAtMost: 1.05 },
  };
}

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
    await llamaRow(),
  ];
}
