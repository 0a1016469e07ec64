// libplugintercept's TOML file. As there, an empty string means the same as no key.
import { readTomlText, Table } from '../../base/toml-table.js';

const MAX_UINT32 = 2 ** 32 - 1;

export interface BufferConfig {
  readonly size: number;
  readonly dumpPath?: string;
  readonly addressVariable?: string;
  readonly sizeVariable?: string;
}

export interface InitCommand {
  readonly exec: string;
  readonly requiredCode?: number;
}

export interface Condition {
  readonly crc?: number;
  readonly loadId?: number;
  readonly kernelName?: string;
  readonly getId?: number;
}

export interface Rule {
  /** For messages: "config.toml:12: [[kernel-replace]]". */
  readonly title: string;
  readonly condition: Condition;
  readonly path: string;
  /** Only for a kernel. */
  readonly newName?: string;
}

export interface Config {
  readonly agentLog?: string;
  readonly codeLog?: string;
  readonly dumpDir?: string;
  readonly buffers: readonly BufferConfig[];
  readonly initCommand?: InitCommand;
  readonly trapHandler?: { readonly path: string; readonly name: string };
  readonly codeObjectRules: readonly Rule[];
  readonly kernelRules: readonly Rule[];
  readonly warnings: readonly string[];
}

function optional(table: Table | undefined, key: string): string | undefined {
  return table?.text(key) || undefined;
}

function required(table: Table, key: string): string {
  const text = table.text(key) ?? table.missing(key);
  if (!text) throw table.fault(key, 'cannot be empty');
  return text;
}

function variableName(table: Table, key: string): string | undefined {
  const name = optional(table, key);
  if (name === undefined || /^[A-Za-z_]\w*$/.test(name)) return name;
  throw table.fault(key, `must be the name of a shell variable, not ${JSON.stringify(name)}`);
}

function readBuffer(table: Table): BufferConfig {
  return {
    size: table.integer('size', 1, Number.MAX_SAFE_INTEGER) ?? table.missing('size'),
    dumpPath: optional(table, 'dump-path'),
    addressVariable: variableName(table, 'addr-env-name'),
    sizeVariable: variableName(table, 'size-env-name'),
  };
}

function readInitCommand(table: Table, warnings: string[]): InitCommand | undefined {
  const key = 'required-return-code';
  const exec = table.text('exec') ?? table.missing('exec');
  let requiredCode = table.integer(key, 0, 255 * 256);
  // libplugintercept compares the raw wait status, so a file that works there holds 256 times the code.
  if (requiredCode !== undefined && requiredCode > 255) {
    if (requiredCode % 256 !== 0)
      throw table.fault(key, `must be an exit code from 0 to 255, not ${requiredCode}`);
    warnings.push(
      `${table.place(key)}: ${key} ${requiredCode} is taken for the exit code ${requiredCode / 256}`,
    );
    requiredCode /= 256;
  }
  return exec ? { exec, requiredCode } : undefined;
}

function readTrapHandler(table: Table): Config['trapHandler'] {
  const path = table.text('co-path') ?? table.missing('co-path');
  const name = table.text('handler-name') ?? table.missing('handler-name');
  return path ? { path, name } : undefined;
}

function readRule(table: Table, kind: 'code-object-replace' | 'kernel-replace'): Rule {
  const isForKernel = kind === 'kernel-replace';
  const terms = table.table('condition') ?? table.missing('condition');
  const condition: Condition = {
    crc: terms.integer('co-crc', 0, MAX_UINT32),
    loadId: terms.integer('co-load-id', 0, MAX_UINT32),
    ...(isForKernel && {
      kernelName: terms.text('kernel-name'),
      getId: terms.integer('kernel-get-id', 0, MAX_UINT32),
    }),
  };
  if (Object.values(condition).every((value) => value === undefined)) {
    const keys = `co-crc, co-load-id${isForKernel ? ', kernel-name, kernel-get-id' : ''}`;
    throw table.fault('condition', [`needs one or more of ${keys}`, ...terms.unknownKeys()].join('\n'));
  }
  return {
    title: `${table.place()}: [[${kind}]]`,
    condition,
    path: required(table, 'co-path'),
    newName: isForKernel ? required(table, 'replace-name') : undefined,
  };
}

/** `file` is for messages. */
export function parseConfig(text: string, file: string): Config {
  const root = Table.parse(text, file);
  const warnings: string[] = [];
  const logs = root.table('logs');
  const initCommand = root.table('init-command');
  const trapHandler = root.table('trap-handler');
  return {
    agentLog: optional(logs, 'agent-log'),
    codeLog: optional(logs, 'co-log'),
    dumpDir: optional(logs, 'co-dump-dir'),
    buffers: root.tables('buffer').map(readBuffer),
    initCommand: initCommand && readInitCommand(initCommand, warnings),
    trapHandler: trapHandler && readTrapHandler(trapHandler),
    codeObjectRules: root
      .tables('code-object-replace')
      .map((table) => readRule(table, 'code-object-replace')),
    kernelRules: root.tables('kernel-replace').map((table) => readRule(table, 'kernel-replace')),
    warnings: [...warnings, ...root.unknownKeys()],
  };
}

export function readConfig(path: string): Config {
  return parseConfig(readTomlText(path, 'the config file'), path);
}
