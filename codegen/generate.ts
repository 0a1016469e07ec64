import { typeScriptIndex } from '../sdk/ts/setup/api-index.js';
import { emitCounterTable } from './counters/table.js';
import { emitAbiEnums } from './emit/abi-enums.js';
import { emitCpp } from './emit/cpp.js';
import { emitSchema } from './emit/schema.js';
import { emitTypeScript } from './emit/typescript.js';
import { buildModel } from './model/build-model.js';
import { parseHeaders } from './parse/headers.js';
import { writeOutput } from './write-output.js';

export interface GenerateOptions {
  /** The folder that holds ROCm's hip/ and hsa/. */
  readonly includeDir: string;
  readonly outDir: string;
}

export async function generate({ includeDir, outDir }: GenerateOptions): Promise<void> {
  const model = await buildModel(await parseHeaders(includeDir));
  writeOutput(outDir, [
    ...emitCpp(model),
    ...emitTypeScript(model),
    ...typeScriptIndex(outDir),
    ...emitSchema(model),
    emitAbiEnums(model),
    ...emitCounterTable(includeDir),
  ]);
}
