// [[buffer]]
import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

import { formatAddress } from '../../api/storage.js';
import type { Device, SharedBuffer } from '../../core.js';
import { makePrivateFolder, withFile } from '../../base/files.js';
import type { ProcessContext } from './process-context.js';

const PIECE_BYTES = 2 ** 24;

/** Absolute, and of all processes. */
const claimedPaths = new Set<string>();

/** The first buffer has the name that the file gives. Those of further GPUs and processes get a suffix. */
function claimPath(context: ProcessContext, path: string, device: Device, isFirstGpu: boolean): string {
  const forGpu = isFirstGpu ? '' : `.gpu${device.index}`;
  const claim = (name: string): boolean =>
    !claimedPaths.has(context.locate(name)) && !!claimedPaths.add(context.locate(name));
  const found = [path + forGpu, `${path}.${device.pid}${forGpu}`].find(claim);
  return context.expand(found ?? claimPath(context, `${path}+`, device, isFirstGpu));
}

function save(buffer: SharedBuffer, path: string): void {
  makePrivateFolder(dirname(path));
  withFile(path, 'w', (file) => {
    for (let at = 0; at < buffer.size; at += PIECE_BYTES)
      writeFileSync(file, buffer.read(at, Math.min(PIECE_BYTES, buffer.size - at)));
  });
}

/** Those of one GPU. One that is to be dumped is shared with this process, so that a crash does not lose it. */
export class Buffers {
  /** For the init command. */
  readonly variables: Record<string, string> = {};
  private readonly unsaved: { buffer: SharedBuffer; path: string }[] = [];

  constructor(private readonly context: ProcessContext) {}

  allocate(device: Device, isFirstGpu: boolean): void {
    for (const { size, dumpPath, addressVariable, sizeVariable } of this.context.config.buffers) {
      const buffer = dumpPath === undefined ? undefined : device.allocShared(size);
      const address = buffer?.address ?? device.alloc(size);
      this.context.agentLog.info(`Allocated buffer of size ${size} at ${formatAddress(address)}`);
      if (buffer && dumpPath)
        this.unsaved.push({ buffer, path: claimPath(this.context, dumpPath, device, isFirstGpu) });
      if (addressVariable) this.variables[addressVariable] = String(address);
      if (sizeVariable) this.variables[sizeVariable] = String(size);
    }
  }

  /** Only the first call does anything. */
  dump(): void {
    const { agentLog } = this.context;
    for (const { buffer, path } of this.unsaved.splice(0)) {
      try {
        save(buffer, this.context.locate(path));
        agentLog.info(`Buffer ${formatAddress(buffer.address)} has been written to ${path}`);
      } catch (error) {
        agentLog.error(
          `Failed to open ${path} to dump buffer ${formatAddress(buffer.address)}: ${(error as Error).message}`,
        );
      }
      buffer.release();
    }
  }
}
