import { type Capture, sizeOf, type TypeTables } from '../../sdk/ts/api/schema.js';
import { arrayLengths, objectRecords, textParameters } from '../data/notes.js';
import type { Parameter } from './model.js';

/**
 * What a record of a call holds besides the arguments themselves. `const` decides the moment, since the
 * directions in ROCm's comments are often wrong, and an input still has its value after the call.
 */
export function capturesOf(parameters: readonly Parameter[], tables: TypeTables): Capture[] {
  return parameters.flatMap(({ name, type }, argument): Capture[] => {
    if (type.kind === 'string') return [{ argument, when: 'before', elementSize: 0 }];
    if (type.kind !== 'pointer') return [];
    const { target } = type;
    if (target.kind === 'record' && objectRecords.test(target.name)) return [];
    const when = type.constant || textParameters.has(name) ? 'before' : 'after';
    if (target.kind === 'char') return [{ argument, when, elementSize: 0 }];

    const count = parameters.findIndex(
      (other) => other.type.kind === 'int' && arrayLengths[name]?.includes(other.name),
    );
    return [{ argument, when, elementSize: sizeOf(target, tables), ...(count < 0 ? {} : { count }) }];
  });
}
