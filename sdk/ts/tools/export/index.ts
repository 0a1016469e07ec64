import { refuse } from '../../api/scalars.js';
import { openTrace, SavedTrace } from '../../formats/trace/trace.js';
import type { Trace } from '../../formats/trace/types.js';
import { bareNamer, type Conventions, DEFAULT_CONVENTIONS, type Exporter } from './exporter.js';
import { OutputFiles } from './output-files.js';

const EXPORTERS = {
  perfetto: () => import('./perfetto.js'),
  chrome: () => import('./chrome.js'),
  csv: () => import('./csv.js'),
  parquet: () => import('./parquet.js'),
  rocpd: () => import('./rocpd.js'),
} satisfies Record<string, () => Promise<Exporter>>;

export type ExportFormat = keyof typeof EXPORTERS;
export const EXPORT_FORMATS = Object.keys(EXPORTERS);

export interface ExportOptions {
  readonly format: ExportFormat;
  /** A file, or "-" for the standard output. For csv, a folder. */
  readonly output: string;
  /** Replace files that exist. */
  readonly force?: boolean;
  /** Name kernels without namespaces and arguments, so that they can be read in a timeline. */
  readonly truncateKernels?: boolean;
  /** Told how many more bytes of the trace have been read. */
  readonly onProgress?: (bytes: number) => void;
}

/** Converts a trace: a path, or the result of `openTrace`. Gives the trace, whose `problems` say what it lacks. */
export async function exportTrace(source: Trace | string, options: ExportOptions): Promise<Trace> {
  const { format, output } = options;
  if (!EXPORT_FORMATS.includes(format)) refuse('format', format, `one of ${EXPORT_FORMATS.join(', ')}`);
  if (typeof output !== 'string') refuse('output', output, 'a path');
  const trace = typeof source === 'string' ? openTrace(source) : source;
  if (!(trace instanceof SavedTrace)) refuse('the trace', trace, 'a path, or the result of openTrace');
  const bareName = bareNamer();
  const truncating: Conventions = { ...DEFAULT_CONVENTIONS, kernelName: ({ name }) => bareName(name) };
  await writeExport(trace, options, options.truncateKernels ? truncating : DEFAULT_CONVENTIONS);
  return trace;
}

/** False if there was nothing to write. */
export async function writeExport(
  trace: SavedTrace,
  options: ExportOptions,
  conventions: Conventions,
): Promise<boolean> {
  const { format, output, force = false, onProgress } = options;
  const exporter: Exporter = await EXPORTERS[format]();
  const files = new OutputFiles(force);
  try {
    exporter.write({ trace, reading: { transient: true, onProgress }, files, path: output, conventions });
    files.publish();
    return !files.isEmpty;
  } finally {
    files.removeDrafts();
  }
}
