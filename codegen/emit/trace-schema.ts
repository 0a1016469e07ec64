import { deflateSync } from 'node:zlib';

import type { Schema } from '../../sdk/ts/api/schema.js';
import { NATIVE_PREFIX } from '../model/model.js';
import { BANNER, type OutputFile } from './output-file.js';

const BYTES_IN_LINE = 32;

/** The schema as each trace file carries it, so that a machine with another ROCm, or none, can read the file. */
export function emitTraceSchema({ hipVersion, functions, records, enums }: Schema): OutputFile {
  const withoutOwn = (table: object): object =>
    Object.fromEntries(Object.entries(table).filter(([name]) => !name.startsWith(NATIVE_PREFIX)));
  const carried = { hipVersion, functions, records: withoutOwn(records), enums: withoutOwn(enums) };
  const packed = deflateSync(JSON.stringify(carried), { level: 9 });
  const lines = [];
  for (let at = 0; at < packed.length; at += BYTES_IN_LINE)
    lines.push(`      "${packed.toString('hex', at, at + BYTES_IN_LINE).replace(/../g, '\\x$&')}"`);
  const text = `${BANNER}
#include "trace/description.h"

std::string_view hipx::trace::packedSchema() {
  static constexpr char kBytes[] =
${lines.join('\n')};
  return {kBytes, sizeof kBytes - 1};
}
`;
  return { path: 'cpp/trace_schema.cpp', text };
}
