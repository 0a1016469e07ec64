// A code object with a kernel that was launched: its file, and the variables in it.
import { type LaunchedCodeObject, memory } from '../../core.js';
import { countLeading } from '../../base/group.js';
import { metadataOf } from '../../formats/code/contents.js';
import { sectionsOf } from '../../formats/code/elf.js';
import { asMap } from '../../formats/code/message-pack.js';
import { Region } from '../../formats/code/region.js';
import { type Variable, variablesOf } from '../../formats/code/variables.js';
import type { Captured } from '../../formats/recording/model.js';
import type { Capture } from './capture.js';

/** A stretch of a loaded code object. One without a name holds what the file says, and need not be recorded. */
export interface Stretch {
  readonly start: number;
  readonly end: number;
  readonly name?: string;
}

export class KnownCodeObject {
  readonly start: number;
  readonly end: number;
  private readonly file: Region;
  private stored: Captured | undefined;
  private variables: Variable[] | undefined;
  private callingHost: Set<unknown> | undefined;

  constructor({ image, file }: LaunchedCodeObject) {
    [this.start, this.end] = [Number(image.address), Number(image.address + image.size)];
    const read = (offset: number, length: number): Buffer =>
      memory.read(file.address + BigInt(offset), length);
    this.file = Region.ofReader(read, Number(file.size), 'a code object');
  }

  content(capture: Capture): Captured {
    return (this.stored ??= capture.whole(this.file.size, (offset, length) =>
      this.file.peek(offset, length),
    ));
  }

  /** The variable at an address within the image, or else the stretch from there to the next one. */
  stretchAt(address: number): Stretch {
    const variables = (this.variables ??= variablesOf(sectionsOf(this.file)));
    const passed = countLeading(variables, ({ start }) => this.start + start <= address);
    const [last, next] = [variables[passed - 1], variables[passed]];
    if (last && address < this.start + last.end)
      return { name: last.name, start: this.start + last.start, end: this.start + last.end };
    return { start: address, end: next ? this.start + next.start : this.end };
  }

  /** As for `printf` and `assert`, through memory that is HIP's own. */
  callsHost(mangledName: string): boolean {
    const hasBuffer = (argument: unknown): boolean =>
      /^hidden_(hostcall|printf)_buffer$/.test(String(asMap(argument)['.value_kind']));
    this.callingHost ??= new Set(
      [...metadataOf(sectionsOf(this.file)).bySymbol]
        .filter(([, kernel]) => [kernel['.args']].flat().some(hasBuffer))
        .map(([symbol]) => symbol),
    );
    return this.callingHost.has(`${mangledName}.kd`);
  }
}
