import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { HipxError } from '../base/error.js';
import { currentBuild } from '../base/installation.js';
import { Codecs } from './codecs.js';
import type { Outline, Schema } from './schema.js';

let outline: Outline | undefined;
let loaded: { schema: Schema; codecs: Codecs } | undefined;

function readGenerated(name: string): unknown {
  const path = join(currentBuild().generatedDir, name);
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch (error) {
    throw new HipxError(`cannot read ${path} (${(error as Error).message}); run \`hipx build\``);
  }
}

function load(): { schema: Schema; codecs: Codecs } {
  const schema = readGenerated('schema.json') as Schema;
  return { schema, codecs: new Codecs(schema) };
}

/** Far quicker to read than the schema, which can then wait until the program has been started. */
export function buildOutline(): Outline {
  return (outline ??= readGenerated('outline.json') as Outline);
}

/** The functions and types of the ROCm that hipx was built for. */
export function buildSchema(): Schema {
  return (loaded ??= load()).schema;
}

export function buildCodecs(): Codecs {
  return (loaded ??= load()).codecs;
}
