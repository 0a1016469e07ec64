import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { HipxError } from '../../setup/error.js';
import { currentBuild } from '../../setup/installation.js';
import { Codecs } from './api/codecs.js';
import type { Schema } from './api/schema.js';

let loaded: { schema: Schema; codecs: Codecs } | undefined;

function load(): { schema: Schema; codecs: Codecs } {
  const path = join(currentBuild().generatedDir, 'schema.json');
  try {
    const schema = JSON.parse(readFileSync(path, 'utf8')) as Schema;
    return { schema, codecs: new Codecs(schema) };
  } catch (error) {
    throw new HipxError(`cannot read ${path} (${(error as Error).message}); run \`hipx build\``);
  }
}

/** The functions and types of the ROCm that hipx was built for. */
export function buildSchema(): Schema {
  return (loaded ??= load()).schema;
}

export function buildCodecs(): Codecs {
  return (loaded ??= load()).codecs;
}
