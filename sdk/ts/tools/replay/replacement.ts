// --replace-kernel NAME=FILE, for the launches of a recording.
import { HipxError } from '../../base/error.js';
import { extractCodeObjects } from '../../formats/code/extract.js';
import type { Launch } from '../../formats/recording/model.js';
import { CodeObject, fits, type Parameter } from './code.js';
import type { Scene } from './scene.js';

function withoutTemplateArguments(name: string): string {
  let depth = 0;
  return name.replace(/./gs, (each) =>
    each === '<' ? (depth++, '') : each === '>' ? (depth--, '') : depth > 0 ? '' : each,
  );
}

/** With or without each of its namespaces, its template arguments and its parameters. */
function isNamed({ name, args }: Launch, wanted: string): boolean {
  const squeezed = (text: string): string => text.replace(/^void |\s/g, '');
  const parameters = `(${args.map(({ type }) => type).join()})`;
  return [name, withoutTemplateArguments(name)]
    .flatMap((each) => [each, each + parameters])
    .some((each) => `::${squeezed(each)}`.endsWith(`::${squeezed(wanted)}`));
}

function differenceOf(original: readonly Parameter[], replacement: readonly Parameter[]): string | undefined {
  if (replacement.length !== original.length)
    return `takes ${replacement.length} arguments, not ${original.length}`;
  const [before, after] = [original, replacement].map((all) =>
    all.map(({ size, offset }) => `${size} bytes at offset ${offset}`),
  ) as [string[], string[]];
  const index = before.findIndex((each, at) => each !== after[at]);
  return index < 0 ? undefined : `takes ${after[index]} as argument ${index}, not ${before[index]}`;
}

/** The user's mistake, which no other launch would escape. */
export class UnfitReplacement extends HipxError {}

export class Replacement {
  private readonly candidates: CodeObject[];

  constructor(
    readonly name: string,
    readonly file: string,
  ) {
    this.candidates = [...extractCodeObjects(file)]
      .filter(({ kernels }) => kernels.length > 0)
      .map(({ bytes }) => new CodeObject(bytes, file));
    if (this.candidates.length === 0) throw this.refusal(`${file} holds no GPU kernel`);
  }

  replaces(launch: Launch, mangledName: string | undefined): boolean {
    return mangledName === this.name || isNamed(launch, this.name);
  }

  /** The kernel of the same mangled name, or else the only one of the same plain name, or else the only one. */
  kernelFor({ kernel, parameters, launch }: Scene, gpu: string): { code: CodeObject; mangledName: string } {
    const isGeneric = ({ target }: CodeObject): number => Number(target?.includes('generic'));
    const runnable = this.candidates
      .filter(({ target }) => fits(target, gpu))
      .sort((a, b) => isGeneric(a) - isGeneric(b));
    if (runnable.length === 0) {
      const targets = [...new Set(this.candidates.map(({ target }) => target))].join(' and ');
      throw this.refusal(`the code is for ${targets}, and the GPU is ${gpu}`);
    }
    const all = runnable.flatMap((code) => code.kernelNames.map((mangledName) => ({ code, mangledName })));
    const plainName = withoutTemplateArguments(launch.name).split('::').at(-1) ?? '';
    const namesakes = all.filter(
      ({ mangledName }) =>
        mangledName === plainName || mangledName.includes(`${plainName.length}${plainName}`),
    );
    const onlyOf = (some: typeof all): (typeof all)[number] | undefined =>
      some.every(({ mangledName }) => mangledName === some[0]?.mangledName) ? some[0] : undefined;
    const found =
      all.find(({ mangledName }) => mangledName === kernel.mangledName) ?? onlyOf(namesakes) ?? onlyOf(all);
    if (!found) throw this.refusal(`the file has several kernels, and none is ${kernel.mangledName}`);
    const difference = differenceOf(parameters, found.code.parametersOf(found.mangledName));
    if (difference) throw this.refusal(`the new ${launch.name} ${difference}`);
    return found;
  }

  refusal(reason: string): HipxError {
    return new UnfitReplacement(`--replace-kernel ${this.name}=${this.file}: ${reason}`);
  }
}
