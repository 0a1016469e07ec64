import { deflateSync } from 'node:zlib';

import type { CarriedSchema } from '../../sdk/ts/api/schema.js';
import { NATIVE_PREFIX } from '../model/model.js';
import { BANNER, type OutputFile } from './output-file.js';

const BYTES_IN_LINE = 32;

/**
 * The schema as each trace file carries it, so that a machine with another ROCm, or none, can read the file.
 * It is a string literal of C.
 */
export function packedSchema({ hipVersion, functions, records, enums }: CarriedSchema): string {
  const withoutOwn = (table: object): object =>
    Object.fromEntries(Object.entries(table).filter(([name]) => !name.startsWith(NATIVE_PREFIX)));
  const carried = { hipVersion, functions, records: withoutOwn(records), enums: withoutOwn(enums) };
  const packed = deflateSync(JSON.stringify(carried), { level: 9 });
  const lines = [];
  for (let at = 0; at < packed.length; at += BYTES_IN_LINE)
    lines.push(`      "${packed.toString('hex', at, at + BYTES_IN_LINE).replace(/../g, '\\x$&')}"`);
  return lines.join('\n');
}

export function emitTraceSchema(schema: CarriedSchema): OutputFile {
  const text = `${BANNER}
#include "trace/description.h"

std::string_view hipx::trace::packedSchema() {
  static constexpr char kBytes[] =
${packedSchema(schema)};
  return {kBytes, sizeof kBytes - 1};
}
`;
  return { path: 'cpp/trace_schema.cpp', text };
}
