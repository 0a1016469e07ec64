// A code object, as far as running one of its kernels needs it.
import { HipxError } from '../../base/error.js';
import { contentsOf, metadataOf } from '../../formats/code/contents.js';
import { type Section, sectionsOf, withVariableSymbols } from '../../formats/code/elf.js';
import { asMap, type Metadata } from '../../formats/code/message-pack.js';
import { Region } from '../../formats/code/region.js';
import { targetsAgree } from '../../formats/code/target.js';
import { type Variable, variablesOf } from '../../formats/code/variables.js';

const MAX_ARGUMENT_BYTES = 2 ** 20;

export interface Parameter {
  readonly offset: number;
  readonly size: number;
}

/** A variable, and the name by which HIP finds it in the file that is loaded. */
export interface Exported extends Pick<Variable, 'start' | 'end' | 'name'> {
  readonly symbol: string;
}

/** Whether a GPU runs code for this target. Only HIP knows which GPUs belong to a generic one. */
export function fits(target: string | undefined, gpu: string): boolean {
  return target === undefined || target.includes('generic') || targetsAgree(target, gpu);
}

export class CodeObject {
  readonly target: string | undefined;
  readonly kernelNames: readonly string[];
  readonly variables: readonly Exported[];
  private readonly sections: readonly Section[];
  private readonly metadata: ReadonlyMap<unknown, Metadata>;
  /** Those that HIP would not find under their own names. */
  private readonly hidden: Exported[] = [];

  constructor(
    readonly bytes: Buffer,
    origin: string,
  ) {
    const file = Region.ofBytes(bytes, origin);
    const { target, kernels, symbols } = contentsOf(file);
    this.target = target;
    this.kernelNames = kernels.map(({ mangledName }) => mangledName);
    this.sections = sectionsOf(file);
    this.metadata = metadataOf(this.sections).bySymbol;
    const exported = new Set(symbols);
    this.variables = variablesOf(this.sections).map(({ name, start, end }) => {
      // For a managed variable HIP gives the memory, and not the pointer to it that kernels read.
      const isFound = exported.has(name) && !exported.has(`${name}.managed`) && !name.endsWith('.managed');
      const variable = { name, start, end, symbol: isFound ? name : `hipx.${start}` };
      if (!isFound) this.hidden.push(variable);
      return variable;
    });
  }

  /** Something that HIP can look up, and that thereby tells where the code object lies. */
  get anchor(): Exported {
    const start = this.sections.find(({ name }) => name === '.rodata')?.address ?? 0;
    return this.variables[0] ?? { name: 'the code', symbol: 'hipx.anchor', start, end: start + 1 };
  }

  /** The file, with a symbol for the anchor and for each variable. */
  toLoad(): Buffer {
    const added = this.variables.length === 0 ? [this.anchor] : this.hidden;
    return added.length === 0 ? this.bytes : withVariableSymbols(this.bytes, this.sections, added);
  }

  /** Those that the program passes. */
  parametersOf(mangledName: string): Parameter[] {
    const kernel = this.metadata.get(`${mangledName}.kd`);
    if (!kernel) throw new HipxError(`the code object does not describe the kernel ${mangledName}`);
    const parameters = [kernel['.args'] ?? []]
      .flat()
      .map(asMap)
      .filter((each) => !String(each['.value_kind']).startsWith('hidden_'))
      .map((each) => ({ offset: Number(each['.offset']), size: Number(each['.size']) }));
    const isSound = ({ offset, size }: Parameter): boolean =>
      [offset, size].every((each) => Number.isInteger(each) && each >= 0) &&
      offset + size <= MAX_ARGUMENT_BYTES;
    if (!parameters.every(isSound))
      throw new HipxError(`the arguments of ${mangledName} have no valid sizes`);
    return parameters;
  }
}
