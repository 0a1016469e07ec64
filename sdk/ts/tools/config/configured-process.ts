// Carries out a config file in one process of the program.
import { type CodeObject, type Device, endProcess } from '../../core.js';
import type { hsa_executable_symbol_t } from '../../index.js';
import { HIPX_FAILED } from '../../base/error.js';
import { Buffers } from './buffers.js';
import { CodeLog, type Load, titleOf } from './code-log.js';
import { runInitCommand } from './init-command.js';
import type { ProcessContext } from './process-context.js';
import { Replacements } from './replacements.js';
import { attributeName, describeSymbol } from './symbols.js';

export class ConfiguredProcess {
  private readonly codeLog: CodeLog;
  private readonly replacements: Replacements;
  private readonly buffers: { gpu: number; buffers: Buffers }[] = [];
  private readonly loads = new Map<number, Load>();
  private lastLoadId = 0;
  private lastGetId = 0;

  constructor(readonly context: ProcessContext) {
    this.codeLog = new CodeLog(context);
    this.replacements = new Replacements(context);
  }

  /** Code that was built around a missing buffer, or not built at all, must not run. */
  setUp(device: Device): void {
    const { config, agentLog } = this.context;
    const buffers = new Buffers(this.context);
    this.buffers.push({ gpu: device.index, buffers });
    try {
      buffers.allocate(device, device.index === this.buffers[0]?.gpu);
      if (config.initCommand) {
        this.replacements.beforeInitCommand(device.index);
        runInitCommand(this.context, config.initCommand, device, buffers.variables);
      }
    } catch (error) {
      agentLog.error((error as Error).message);
      this.buffers.pop();
      return endProcess(HIPX_FAILED);
    }
    this.setTrapHandler(device);
  }

  /** Of one GPU, or of all. */
  dumpBuffers(only?: number): void {
    for (const { gpu, buffers } of this.buffers) if ((only ?? gpu) === gpu) buffers.dump();
  }

  /** The program has handed HSA a code object in memory. */
  countLoad(call: string, status: number): void {
    this.lastLoadId++;
    if (status !== 0)
      this.context.codeLog.warning(`Load #${this.lastLoadId} failed: ${call} returned ${status}`);
  }

  load(codeObject: CodeObject): void {
    const { id, loadId, crc32, gpu } = codeObject;
    const load = { id, loadId, crc32, gpu };
    this.loads.set(id, load);
    this.lastLoadId = Math.max(this.lastLoadId, loadId);
    this.codeLog.record(codeObject, load);
    this.replacements.applyTo(codeObject, load);
  }

  querySymbol(symbol: hsa_executable_symbol_t, attribute: number): void {
    const getId = ++this.lastGetId;
    const { name, kernel } = describeSymbol(symbol);
    const load = kernel ? this.loads.get(kernel.codeObjectId) : this.codeLog.latestWith(name);
    const [title, subject] = load
      ? [`CO ${titleOf(load)}: `, `"${name}"`]
      : ['', `hsa_executable_symbol_t{${symbol}}`];
    const call = `hsa_executable_symbol_get_info(${subject}, ${attributeName(attribute)}, ...)`;
    this.context.codeLog.info(`${title}kernel-get-id ${getId}: ${call}`);
    if (kernel && load) this.replacements.applyToQuery(getId, kernel, load);
  }

  private setTrapHandler(device: Device): void {
    const { config, agentLog } = this.context;
    if (!config.trapHandler) return;
    const { name } = config.trapHandler;
    const path = this.context.expand(config.trapHandler.path);
    try {
      device.setTrapHandler(this.context.locate(path), { name });
      agentLog.info(`Successfully set ${name} from ${path} as the trap handler`);
    } catch (error) {
      agentLog.error(`Unable to register trap handler: ${(error as Error).message}`);
    }
  }
}
