export type { TraceActivity } from './activity.js';
export type { TraceAllocation, TraceCall } from './events.js';
export type { TraceMarker } from './markers.js';
export type { TraceEvent } from './merge.js';
export type { TracedProcess } from './source.js';
export { openTrace, type Trace } from './trace.js';
