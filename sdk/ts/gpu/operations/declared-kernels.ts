// declareKernel: names and types for the parameters of a kernel that does not state them.
import type { ElementType } from '../../api/kernel-types.js';
import { sizeOfType } from '../../api/passed-arguments.js';
import { refuse } from '../../api/scalars.js';
import { ELEMENT_TYPE_NAMES } from '../../api/enums.js';
import { printable, warn } from '../../base/messages.js';
import { suggestion } from '../../base/suggest.js';
import type { HookHandle } from '../../bridge/subscription.js';
import { onFinish } from '../../hooks/finish.js';
import { checkedFilter, filterText, isNamedBy } from '../kernel-selector.js';
import type { KernelFilter, KernelParameter, KernelSignature, ParameterDeclaration } from './types.js';

type Declared = Partial<Omit<KernelParameter, 'offset' | 'size'>>;

interface Declaration {
  readonly filter: KernelFilter;
  readonly title: string;
  readonly parameters: readonly Declared[];
  /** The kernels that it has matched and does not fit. */
  readonly misfits: Set<string>;
  hasMatched: boolean;
}

const C_NAMES: Readonly<Record<ElementType, string>> = {
  bool: 'bool',
  int8: 'char,signed char',
  uint8: 'unsigned char',
  int16: 'short',
  uint16: 'unsigned short',
  int32: 'int',
  uint32: 'unsigned,unsigned int',
  int64: 'long,long long,ptrdiff_t',
  uint64: 'unsigned long,unsigned long long,size_t',
  float16: 'half,__half,_Float16',
  bfloat16: '__bf16,hip_bfloat16,__hip_bfloat16',
  float32: 'float',
  float64: 'double',
};
const ELEMENTS = new Map(
  ELEMENT_TYPE_NAMES.flatMap((type) =>
    [type, `${type}_t`, ...C_NAMES[type].split(',')].map((name) => [name, type] as const),
  ),
);

const declarations = new Set<Declaration>();
/** Changes with each declaration and each removal. */
export let declarationsVersion = 0;

/** Such as "const half* __restrict__ x". The name may be left out. */
function parseDeclaration(text: string, place: string): Declared {
  const words = (text.match(/[\w:]+|\S/g) ?? []).filter((word) => !/^_*(restrict|volatile)_*$/.test(word));
  const isType = (spelling: string): boolean =>
    ELEMENTS.has(spelling) || /^(void|struct [\w:]+)$/.test(spelling);
  const stars = words.filter((word) => word === '*').length;
  const rest = words.filter((word) => word !== '*' && word !== 'const');
  const name = rest.length > 1 && !isType(rest.join(' ')) ? (rest.pop() as string) : '';
  const base = rest.join(' ');
  if (!isType(base) || !/^\w*$/.test(name) || (base === 'void' && stars === 0)) {
    const hint = suggestion(base, ELEMENTS.keys()) || '; a struct is written "struct Name"';
    throw new TypeError(`${place}, "${printable(text.trim())}", has no type that hipx knows${hint}`);
  }
  const element = stars > 1 ? undefined : ELEMENTS.get(base);
  const isConst = stars === 1 && words.slice(0, words.indexOf('*')).includes('const');
  const typeName = `${base.replace('struct ', '')}${isConst ? ' const' : ''}${'*'.repeat(stars)}`;
  const typed =
    stars > 0
      ? ({ type: 'pointer', element } as const)
      : ({ type: element ?? 'bytes', element: undefined } as const);
  return { ...(name && { name }), typeName, isConst, ...typed };
}

function checkedDeclaration(given: unknown, index: number): Declared {
  const place = `declareKernel's parameter ${index}`;
  if (given === undefined || given === null) return {};
  if (typeof given === 'string') return parseDeclaration(given, place);
  if (typeof given !== 'object') refuse(place, given, 'text such as "const float* x", or an object');
  const { name, element, isConst, type = element && 'pointer', ...rest } = given as Declared;
  const types = [...ELEMENT_TYPE_NAMES, 'pointer', 'bytes'];
  if (Object.keys(rest).length > 0)
    refuse(place, given, 'an object with only name, type, element and isConst');
  if (name !== undefined && typeof name !== 'string') refuse(`the name of ${place}`, name, 'some text');
  if (type !== undefined && !types.includes(type))
    refuse(`the type of ${place}`, type, `one of ${types.join(', ')}`);
  if (element !== undefined && (type !== 'pointer' || !ELEMENT_TYPE_NAMES.includes(element)))
    refuse(`the element of ${place}`, element, `a pointer's, and one of ${ELEMENT_TYPE_NAMES.join(', ')}`);
  return { ...(name && { name }), ...(type && { type, element }), ...(isConst !== undefined && { isConst }) };
}

/** Gives names and types to the parameters of the kernels that `filter` names, until the handle is removed. */
export function declareKernel(
  filter: KernelFilter,
  parameters: string | readonly (ParameterDeclaration | undefined)[],
): HookHandle {
  checkedFilter('declareKernel', filter);
  const list: unknown = typeof parameters === 'string' ? parameters.split(',') : parameters;
  if (!Array.isArray(list)) refuse("declareKernel's parameters", parameters, 'a list, or text with commas');
  const title = `declareKernel(${filterText(filter)})`;
  const declaration = {
    ...{ filter, title, parameters: Array.from(list, checkedDeclaration) },
    ...{ misfits: new Set<string>(), hasMatched: false },
  };
  const complaint = onFinish(() => {
    if (!declaration.hasMatched) warn(`${title} matched no kernel that a hook saw`);
  });
  declarations.add(declaration);
  declarationsVersion++;
  return {
    remove(): void {
      if (declarations.delete(declaration)) declarationsVersion++;
      complaint.remove();
    },
  };
}

function misfitOf(
  { parameters: declared }: Declaration,
  { parameters }: KernelSignature,
): string | undefined {
  if (declared.length > parameters.length)
    return `it has ${parameters.length} parameters, and ${declared.length} are declared`;
  for (const [index, { type = 'bytes' }] of declared.entries()) {
    const [needed, { size }] = [sizeOfType(type), parameters[index] as KernelParameter];
    if (needed !== undefined && needed !== size)
      return `its parameter ${index} has ${size} bytes, and the declared ${type} has ${needed}`;
  }
  return undefined;
}

/** The kernel as tools have declared it, a later declaration over an earlier. `address` is that of its hipx_signature. */
export function withDeclarations(stated: KernelSignature, address: bigint): KernelSignature {
  let { parameters } = stated;
  for (const declaration of declarations) {
    const { filter, title, misfits } = declaration;
    if (!isNamedBy(filter, stated, address)) continue;
    declaration.hasMatched = true;
    const misfit = misfitOf(declaration, stated);
    if (misfit === undefined)
      parameters = parameters.map((each, index) => ({ ...each, ...declaration.parameters[index] }));
    else if (!misfits.has(stated.name)) {
      misfits.add(stated.name);
      warn(`${title} does not apply to ${printable(stated.name)}: ${misfit}`);
    }
  }
  return { ...stated, parameters };
}
