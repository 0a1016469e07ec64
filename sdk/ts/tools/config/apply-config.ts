// The tool that carries out a libplugintercept config file.
import { existsSync } from 'node:fs';

import { entryOf } from '../../base/group.js';
import { onCodeObject, onDeviceReady, onEnter, onExit, onFinish, onShutdown } from '../../core.js';
import { currentBuild } from '../../base/installation.js';
import { warn } from '../../base/messages.js';
import { buildWithHsa } from '../../setup/platform.js';
import { callText } from './code-log.js';
import { ConfiguredProcess } from './configured-process.js';
import { ProcessContext } from './process-context.js';
import { type Config, readConfig } from './read-config.js';
import { matchedRules } from './replacements.js';

type ProcessOf = (pid: number) => ConfiguredProcess;

function logFailedLoads(processOf: ProcessOf): void {
  onExit('hsa_code_object_reader_create_from_memory', ({ code_object, size }, { name, pid, result }) => {
    processOf(pid).countLoad(callText(name, code_object, size), result);
  });
  onExit('hsa_code_object_deserialize', (args, { name, pid, result }) => {
    const call = callText(name, args.serialized_code_object, args.serialized_code_object_size);
    processOf(pid).countLoad(call, result);
  });
}

function reportUnmatched(config: Config, processes: readonly ConfiguredProcess[]): void {
  for (const rule of [...config.codeObjectRules, ...config.kernelRules]) {
    if (matchedRules.has(rule)) continue;
    const message = `${rule.title} never matched${config.codeLog ? '' : '; logs.co-log shows what was loaded'}`;
    processes[0]?.context.agentLog.warning(message);
    warn(message);
  }
}

/** Registers its hooks. Throws if the file cannot be used. */
export function applyConfig(path: string): void {
  // It names HSA's enums, which are those of the current build.
  buildWithHsa('a libplugintercept config', [currentBuild()]);
  const config = readConfig(path);
  for (const warning of config.warnings) warn(warning);

  const processes = new Map<number, ConfiguredProcess>();
  const processOf: ProcessOf = (pid) =>
    entryOf(processes, pid, () => new ConfiguredProcess(new ProcessContext(config, pid)));

  onDeviceReady((device) => {
    // Or the buffers of processes that ended abruptly would pile up in memory.
    for (const [pid, each] of processes) if (!existsSync(`/proc/${pid}`)) each.dumpBuffers();
    processOf(device.pid).setUp(device);
  });
  onShutdown((device) => processOf(device.pid).dumpBuffers(device.index));
  if (config.codeLog || config.dumpDir || config.codeObjectRules.length + config.kernelRules.length > 0) {
    onCodeObject((codeObject) => processOf(codeObject.pid).load(codeObject));
  }
  if (config.codeLog) logFailedLoads(processOf);
  if (config.codeLog || config.kernelRules.some(({ condition }) => condition.getId !== undefined)) {
    onEnter('hsa_executable_symbol_get_info', (args, { pid }) => {
      processOf(pid).querySymbol(args.executable_symbol, args.attribute);
    });
  }
  onFinish(() => {
    // Those of a process that crashed.
    for (const each of processes.values()) each.dumpBuffers();
    if (processes.size === 0) warn(`${path} had no effect, since the program used no GPU`);
    reportUnmatched(config, [...processes.values()]);
  });
}
