import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { parseConfig, readConfig } from '../../../../sdk/ts/tools/config/read-config.js';
import { HipxError } from '../../../../sdk/ts/base/error.js';
import { scratchFile } from '../../../support/scratch.js';

const EVERY_KEY = `# Größe
[logs]
agent-log = "-"
co-log = 'out/co.log'
co-dump-dir = ""

[[buffer]]
size = 1_048_576
dump-path = "out/buffer"
addr-env-name = "ADDRESS"
size-env-name = "SIZE"
[[buffer]]
size = 0x1000

[init-command]
exec = """make \\
  all
true"""
required-return-code = 0

[trap-handler]
co-path = "trap.co"
handler-name = "handler"

[[code-object-replace]]
condition = { co-load-id = 1, co-crc = 0xFFFFFFFF }
co-path = "whole.co"

[[kernel-replace]]
replace-name = "faster"
co-path = "one.co"
[kernel-replace.condition]
kernel-name = "conv"
kernel-get-id = 7
`;

const parse = (text: string): ReturnType<typeof parseConfig> => parseConfig(text, 'c.toml');

describe('a config file', () => {
  it('gives every key', () => {
    expect(parse(EVERY_KEY)).toEqual({
      agentLog: '-',
      codeLog: 'out/co.log',
      buffers: [
        { size: 2 ** 20, dumpPath: 'out/buffer', addressVariable: 'ADDRESS', sizeVariable: 'SIZE' },
        { size: 4096 },
      ],
      initCommand: { exec: 'make all\ntrue', requiredCode: 0 },
      trapHandler: { path: 'trap.co', name: 'handler' },
      codeObjectRules: [
        {
          title: 'c.toml:25: [[code-object-replace]]',
          condition: { crc: 2 ** 32 - 1, loadId: 1 },
          path: 'whole.co',
        },
      ],
      kernelRules: [
        {
          title: 'c.toml:29: [[kernel-replace]]',
          condition: { kernelName: 'conv', getId: 7 },
          path: 'one.co',
          newName: 'faster',
        },
      ],
      warnings: [],
    });
  });

  it.each([
    ['a byte-order mark', Buffer.from(`\ufeff${EVERY_KEY}`)],
    ['CRLF', Buffer.from(EVERY_KEY.replaceAll('\n', '\r\n'))],
    ['UTF-16', Buffer.from(`\ufeff${EVERY_KEY}`, 'utf16le')],
    ['Latin-1 in a comment', Buffer.from(EVERY_KEY, 'latin1')],
  ])('reads the same with %s', (_, bytes) => {
    const path = scratchFile('c.toml', bytes);
    expect(readConfig(path)).toEqual(parseConfig(EVERY_KEY, path));
  });

  it('warns of unknown keys, with suggestions', () => {
    const text = '[logs]\nagent_log = "-"\n[[buffers]]\nsize = 1\n[[buffer]]\nsize = 1\n__proto__ = 2';
    expect(parse(text).warnings).toEqual([
      'c.toml:3: the unknown key buffers is ignored; did you mean buffer?',
      'c.toml:2: the unknown key logs.agent_log is ignored; did you mean agent-log?',
      'c.toml:7: the unknown key buffer.__proto__ is ignored; the keys here are size, dump-path, addr-env-name, size-env-name',
    ]);
  });

  it('takes a raw wait status for its exit code, and says so', () => {
    const { initCommand, warnings } = parse('[init-command]\nexec = "absent"\nrequired-return-code = 32512');
    expect(initCommand?.requiredCode).toBe(127);
    expect(warnings).toEqual(['c.toml:3: required-return-code 32512 is taken for the exit code 127']);
  });

  it.each([
    ['[logs]\n\nco-log = 5', 'c.toml:3: logs.co-log must be a string, not 5'],
    ['[[buffer]]\nsize = 0', 'c.toml:2: buffer.size must be an integer from 1 to'],
    ['[[buffer]]\nsize = 1.5', 'not 1.5'],
    ['\n[[buffer]]\nSize = 4', 'c.toml:2: buffer.size is missing; is Size (c.toml:3) meant to be it?'],
    ['[buffer]\nsize = 4', 'c.toml:1: buffer must be a list of tables, each starting with [[buffer]]'],
    ['[[logs]]', 'c.toml:1: logs must be a table'],
    [
      '[[buffer]]\nsize = 4\naddr-env-name = "A B"',
      'c.toml:3: buffer.addr-env-name must be the name of a shell',
    ],
    [
      '[[code-object-replace]]\nco-path = "a"\ncondition = { co-crc = "cafe" }',
      'c.toml:3: code-object-replace.condition.co-crc must',
    ],
    ['[[code-object-replace]]\ncondition = { co-crc = 0x100000000 }', 'from 0 to 4294967295'],
    ['[[kernel-replace]]\ncondition = { kernel_name = "a" }', 'did you mean kernel-name?'],
    [
      '[[kernel-replace]]\ncondition = { co-crc = 1 }\nco-path = "a"',
      'kernel-replace.replace-name is missing',
    ],
    ['[logs]\nco-log = "a"\nco-log = "b"', 'c.toml:3: this is not TOML'],
  ])('names the line of a fault in %j', (text, message) => {
    expect(() => parse(text)).toThrow(message);
  });

  it('is refused if it is missing, endless, or has a path that is not UTF-8', () => {
    expect(() => readConfig('/nowhere.toml')).toThrow('there is no such file');
    expect(() => readConfig('/dev/zero')).toThrow('larger than 1 MiB');
    expect(() => readConfig(scratchFile('c.toml', Buffer.from('\nlogs.co-log = "ö"', 'latin1')))).toThrow(
      ':2: this line is not UTF-8',
    );
  });

  it('is read, or refused with its line, whatever is typed into it', () => {
    const typed = fc.oneof(
      fc.constantFrom('[', ']]', '=', '"', '{', '.', '\n', '[[logs.x]]\n', '2020-01-01'),
      fc.string(),
    );
    const withEdit = (at: number, length: number, text: string): void => {
      try {
        parse(EVERY_KEY.slice(0, at) + text + EVERY_KEY.slice(at + length));
      } catch (error) {
        expect(error).toBeInstanceOf(HipxError);
        expect((error as Error).message).toMatch(/^c\.toml:\d+: /);
      }
    };
    fc.assert(fc.property(fc.nat(EVERY_KEY.length), fc.nat(20), typed, withEdit), { seed: 5, numRuns: 500 });
  });
});
