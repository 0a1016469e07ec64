// What HSA knows of a symbol that the program asks about.
import { buildSchema } from '../../api/build-schema.js';
import { type CodeKernel, hsa, kernelAt } from '../../core.js';
import type { hsa_executable_symbol_info_t, hsa_executable_symbol_t } from '../../index.js';

const PREFIX = 'HSA_EXECUTABLE_SYMBOL_INFO_';

function attributes(): [name: string, value: number][] {
  return Object.entries(buildSchema().enums.hsa_executable_symbol_info_t?.values ?? {});
}

export function attributeName(attribute: number): string {
  return attributes().find(([, value]) => value === attribute)?.[0] ?? '?';
}

function ask(symbol: hsa_executable_symbol_t, name: string, size: number): Buffer {
  const attribute = attributes().find(
    ([each]) => each === PREFIX + name,
  )?.[1] as hsa_executable_symbol_info_t;
  const answer = Buffer.alloc(size);
  if (size > 0) hsa.hsa_executable_symbol_get_info(symbol, attribute, answer);
  return answer;
}

export function describeSymbol(symbol: hsa_executable_symbol_t): { name: string; kernel?: CodeKernel } {
  const name = ask(symbol, 'NAME', ask(symbol, 'NAME_LENGTH', 4).readUInt32LE()).toString();
  return { name, kernel: kernelAt(ask(symbol, 'KERNEL_OBJECT', 8).readBigUInt64LE()) };
}
