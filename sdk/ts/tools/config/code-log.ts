// [logs]: co-log and co-dump-dir
import { createHash } from 'node:crypto';

import { formatAddress } from '../../api/storage.js';
import { type CodeObject, extractCodeObjects } from '../../core.js';
import { makePrivateFolder, PRIVATE_FILE, replaceFile } from '../../base/files.js';
import { crcText } from '../../base/crc-text.js';
import type { ProcessContext } from './process-context.js';

/** What is kept of a code object after its hook. */
export type Load = Pick<CodeObject, 'id' | 'loadId' | 'crc32' | 'gpu'>;

export function titleOf({ crc32, loadId }: Load): string {
  return `0x${crcText(crc32)} (co-load-id ${loadId})`;
}

export function callText(source: string, address: bigint, size: number | bigint): string {
  return `${source}(${address === 0n ? '0' : formatAddress(address)}, ${size}, ...)`;
}

function symbolsOf({ bytes }: CodeObject): string[] {
  try {
    return [...extractCodeObjects(bytes)].flatMap(({ symbols }) => symbols);
  } catch {
    return []; // HSA tells the program what is wrong with it.
  }
}

export class CodeLog {
  private readonly byCrc = new Map<number, { load: Load; size: number; digest: string }>();
  private readonly bySymbol = new Map<string, Load>();
  private readonly loadIds = new Set<number>();

  constructor(private readonly context: ProcessContext) {}

  record(codeObject: CodeObject, load: Load): void {
    const { config, codeLog } = this.context;
    if (!config.codeLog && !config.dumpDir) return;
    const title = `CO ${titleOf(load)}`;
    // One reader can be loaded on several GPUs.
    if (load.loadId === 0 || !this.loadIds.has(load.loadId)) {
      this.loadIds.add(load.loadId);
      codeLog.info(`${title}: ${callText(codeObject.source, codeObject.address, codeObject.size)}`);
      this.dumpUnlessSeen(codeObject, load);
    }
    const symbols = config.codeLog ? symbolsOf(codeObject) : [];
    for (const symbol of symbols) this.bySymbol.set(symbol, load);
    codeLog.info(
      `${title}: ${symbols.length > 0 ? `code object symbols: ${symbols.join(', ')}` : 'no symbols found'}`,
    );
  }

  latestWith(symbol: string): Load | undefined {
    return this.bySymbol.get(symbol);
  }

  private dumpUnlessSeen({ bytes, size }: CodeObject, load: Load): void {
    const { codeLog } = this.context;
    const title = `CO ${titleOf(load)}`;
    const digest = createHash('sha256').update(bytes).digest('hex');
    const earlier = this.byCrc.get(load.crc32);
    if (!earlier) {
      this.byCrc.set(load.crc32, { load, size, digest });
      this.dump(bytes, load);
    } else if (earlier.digest === digest) {
      codeLog.warning(`${title}: redundant load, same contents as CO ${titleOf(earlier.load)}`);
    } else {
      codeLog.error(
        `${title}: CRC collision with CO ${titleOf(earlier.load)} (${size} bytes new, ${earlier.size} bytes existing)`,
      );
    }
  }

  private dump(bytes: Buffer, load: Load): void {
    const { config, codeLog } = this.context;
    if (!config.dumpDir) return;
    const path = this.context.expand(`${config.dumpDir}/${crcText(load.crc32)}.co`);
    try {
      makePrivateFolder(this.context.locate(config.dumpDir));
      replaceFile(this.context.locate(path), bytes, PRIVATE_FILE);
      codeLog.info(`CO ${titleOf(load)}: written to ${path}`);
    } catch (error) {
      codeLog.error(`CO ${titleOf(load)}: cannot write code object to ${path}: ${(error as Error).message}`);
    }
  }
}
