import fc from 'fast-check';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';

import { HipxError } from '../../../sdk/ts/base/error.js';
import { parseIterations, readInputFile } from '../../../sdk/ts/tools/trace/rocprofv3-input.js';
import { scratchFile } from '../../support/scratch.js';

const SEED = 19;

async function settingsIn(name: string, content: string | Buffer): Promise<unknown[]> {
  const { jobs } = await readInputFile(scratchFile(name, content));
  return jobs.map(({ settings }) => settings);
}

const counterSets = (all: unknown[]): string[] =>
  all.map((each) =>
    (each as { pmc: string[] }).pmc
      .join(' ')
      .split(/[\s,]+/)
      .join(' '),
  );

it.each([
  ['in.txt', 'pmc: A B\npmc: C\n'],
  ['in.txt', '\ufeff# waves\r\n\r\n  pmc : A,\tB  # two\r\nPMC:C'],
  ['in.txt', 'pmc: A B\rpmc: C\r'],
  ['in.txt', 'pmc:\u00a0A\u00a0B\npmc:\npmc: C\n'],
  ['in.yml', 'jobs:\n  - pmc: [A, B]\n  - pmc:\n    - C\n'],
  ['in.YAML', '\ufeff---\r\njobs:\r\n- pmc: A B # two\r\n- {pmc: "C"}\r\n'],
  ['in.json', '{"jobs": [{"pmc": ["A", "B"]}, {"pmc": ["C"]}]}'],
  ['in.json', '\ufeff{\r\n\t"jobs": [\r\n\t\t{"pmc": ["A", "B",],},\r\n\t\t{"pmc": "C"}\r\n\t]\r\n}'],
  ['in.json', '{\n  // two passes\n  "jobs": [{"pmc": ["A", "B"]}, /* last */ {"pmc": ["C"]}]\n}'],
  ['in.yaml.txt', 'jobs:\n  - pmc:\u00a0[A, B]\n  - pmc: [C]\n'],
  ['in.yml', 'jobs:\n  - pmc_groups: [[A, B], [C]]\n'],
])('reads two passes from %s: %j', async (name, text) => {
  expect(counterSets(await settingsIn(name, text))).toEqual(['A B', 'C']);
});

it('reads the same jobs from YAML and from JSON', async () => {
  const text = fc.stringMatching(/^[ -~]{1,12}$/);
  const job = fc.record({
    kernel_include_regex: text,
    pmc: fc.array(text, { minLength: 1 }),
    stats: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.array(job, { minLength: 1, maxLength: 3 }), async (jobs) => {
    const expected = jobs.map(({ kernel_include_regex: pattern, pmc, stats }) => ({
      'kernel-include-regex': [pattern],
      pmc,
      stats: [String(stats)],
    }));
    expect(await settingsIn('in.yaml', stringify({ jobs }))).toEqual(expected);
    expect(await settingsIn('in.json', JSON.stringify({ jobs }, null, '\t'))).toEqual(expected);
  });
  await fc.assert(property, { seed: SEED, numRuns: 100 });
});

it.each([
  ['in.txt', 'pmc: A\nSQ_WAVES\n', /in\.txt:2: a line must start with "pmc:"/],
  ['in.txt', '# nothing\n', /asks for nothing/],
  ['in.txt', Buffer.from('\ufeffpmc: A', 'utf16le'), /not UTF-8/],
  ['in.txt', 'pmc: A\n'.repeat(1001), /more than 1000 passes/],
  ['in.txt', '#'.repeat(2 ** 20 + 1), /larger than 1 MiB/],
  ['in.yml', 'job:\n  - pmc: [A]\n', /needs a list named "jobs"/],
  ['in.yml', 'jobs:\n  - pmc: [A\n', /neither YAML nor JSON: .* line \d/],
  ['in.yml', 'jobs:\n  - pmc: [A]\n    pmc: [B]\n', /unique at line 3/],
  ['in.yml', 'jobs:\n  - SQ_WAVES\n', /job 1 must have keys and values/],
  ['in.yml', 'jobs:\n  - pmc: &self [*self]\n', /job 1: pmc must be a value or a list/],
  ['in.json', '{"jobs": [{"pmc": {"A": 1}}]}', /job 1: pmc must be a value or a list/],
] as const)('refuses %s, case %#, and says why', async (name, content, message) => {
  await expect(settingsIn(name, content)).rejects.toThrow(message);
});

it('gives jobs or a message for any damaged file', async () => {
  const whole = 'jobs:\n  - pmc: [A, B]\n    output_format: [csv]\n  - {pmc: [[C], [D]]}\n';
  const damage = fc.tuple(fc.nat(whole.length), fc.nat(4), fc.string({ maxLength: 3 }));
  const property = fc.asyncProperty(
    damage,
    fc.constantFrom('a.txt', 'a.yml'),
    async ([at, gone, added], name) => {
      const text = whole.slice(0, at) + added + whole.slice(at + gone);
      const result = await settingsIn(name, text).catch((error: unknown) => error);
      expect(result instanceof HipxError || (Array.isArray(result) && result.length > 0)).toBe(true);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 200 });
});

it('reads ranges of iterations', () => {
  expect(parseIterations('[1, 3, [8 - 12]]').map(String)).toEqual(['1,1', '3,3', '8,12']);
  for (const text of ['5-3', 'first', '1-', '-2']) expect(() => parseIterations(text)).toThrow(text);
});
