// The `__device__` and `__constant__` variables of a code object.
import { allSymbolsOf, dynamicSymbolsOf, OBJECT_SYMBOL, type Section } from './elf.js';

const WRITABLE_DATA = /^\.(data|bss)(?!\.rel\.ro)/;

/** Its addresses count from the start of the loaded code object. */
export interface Variable {
  readonly name: string;
  readonly start: number;
  readonly end: number;
}

/** What lies between the named variables of a section. */
function gapsIn({ name, address, size }: Section, named: readonly Variable[]): Variable[] {
  const within = named.filter(({ start }) => address <= start && start < address + size);
  return [address, ...within.map(({ end }) => end)]
    .map((start, index) => ({
      name: `${name}+${start - address}`,
      start,
      end: within[index]?.start ?? address + size,
    }))
    .filter(({ start, end }) => start < end);
}

/**
 * By address. The host can write every variable that it can look up, even a constant one. Kernels can write their
 * own too. A file without symbols for those has them all the same, so they are named by their places.
 */
export function variablesOf(sections: readonly Section[]): Variable[] {
  const byAddress = (a: Variable, b: Variable): number => a.start - b.start;
  const writable = sections.filter(({ name }) => WRITABLE_DATA.test(name));
  const isWritable = (at: number): boolean =>
    writable.some(({ address, size }) => address <= at && at < address + size);
  const local =
    writable.length > 0 ? allSymbolsOf(sections).filter(({ address }) => isWritable(address)) : [];
  const symbols = [...local, ...dynamicSymbolsOf(sections)]
    .filter(
      ({ type, isDefined, size, name }) =>
        type === OBJECT_SYMBOL && isDefined && size > 0 && !name.endsWith('.kd'),
    )
    .map(({ name, address, size }) => ({ name, start: address, end: address + size }));
  const named = [...new Map(symbols.map((symbol) => [symbol.start, symbol])).values()].sort(byAddress);
  const unnamed = local.length > 0 ? [] : writable.flatMap((section) => gapsIn(section, named));
  return [...named, ...unnamed].sort(byAddress);
}
