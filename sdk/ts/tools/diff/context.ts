import type { Addresses } from '../../formats/recording/memory/addresses.js';
import type { Ignoring } from './ignoring.js';
import type { Interleaving } from './interleaving.js';
import type { Tolerance } from '../../formats/recording/memory/piece.js';
import type { Run } from './run.js';
import type { SpanComparer } from '../../formats/recording/memory/spans.js';
import type { Typing } from './typing.js';

/** What it takes to compare two operations that correspond. */
export interface Context {
  readonly a: Run;
  readonly b: Run;
  readonly tolerance: Tolerance;
  readonly typing: Typing;
  readonly ignoring: Ignoring;
  readonly addresses: Addresses;
  readonly interleaving: Interleaving;
  readonly spans: SpanComparer;
}
