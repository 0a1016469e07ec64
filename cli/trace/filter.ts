// The options that choose events, for `trace` and `show`.
import type { Command } from 'commander';

import { LIBRARIES } from '../../sdk/ts/api/libraries.js';
import type { StoredEvent } from '../../sdk/ts/formats/trace/decode.js';
import { select } from '../../sdk/ts/formats/trace/selection.js';
import type { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';

export interface FilterOptions {
  readonly events?: string;
  readonly failed?: boolean;
}

const EVERYTHING = '*,@gpu,@memory';

const LIBRARY_GROUPS = LIBRARIES.flatMap(({ groups }) => {
  const [whole = [], ...parts] = Object.keys(groups);
  return parts.length > 0 ? `${String(whole)} (${parts.join(', ')})` : whole;
});

const PATTERN_HELP = `
PATTERNS are names, globs and groups, with commas between them. "!" before one takes it away.
  Calls by library:  ${LIBRARY_GROUPS.join(', ')}
  Added libraries:   @added, and @NAME for each that \`hipx api list\` names
  Calls by meaning:  @launch, @copy, @fill, @alloc, @free
  Device work:       @gpu (@gpu-kernel, @gpu-copy, @gpu-fill)
  Allocations:       @memory`;

export function addFilterOptions(command: Command): Command {
  const gather = (patterns: string, earlier?: string): string =>
    earlier === undefined ? patterns : `${earlier},${patterns}`;
  return command
    .option('-e, --events <PATTERNS>', "only these, as in 'hipMem*,@launch'", gather)
    .option('--failed', 'only the calls that failed')
    .addHelpText('after', PATTERN_HELP);
}

function selectorOf(event: StoredEvent): string {
  if (event.kind === 'call') return event.symbol;
  return event.kind === 'alloc' || event.kind === 'free' ? '@memory' : `@gpu-${event.kind}`;
}

/** Patterns are matched against the functions that the trace's own files describe. */
export function filterFor(
  trace: SavedTrace,
  { events, failed }: FilterOptions,
): (event: StoredEvent) => boolean {
  const functions = [...new Set(trace.sources.flatMap((source) => source.functions))].filter(
    (each) => !!each,
  );
  const chosen = events === undefined ? undefined : select(events, functions, EVERYTHING);
  return (event) =>
    (!chosen || chosen.has(selectorOf(event))) &&
    (!failed || (event.kind === 'call' && (event.failed || event.unfinished)));
}
