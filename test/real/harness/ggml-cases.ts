// Chooses among the 22,000 cases of ggml's test-backend-ops, of which many are far too large to interpret.
import { crc32 } from 'node:zlib';

export interface GgmlCase {
  operation: string;
  /** Such as "type=f32,ne=[10,5,4,3]". */
  parameters: string;
}

/** Whole numbers that do not multiply a case's work. */
const NOT_A_SIZE =
  /^(per|permute\w*|mode|n_ctx|n_dims|n_offs|max_period|hsv|n_kv_max|k_v|m_v|ne_(b|rhs|dst|tgt)|[spd]\d|[lr]p\d|(stride|pad|dilation)\w*)$/;

/** The cases that the back end supports, from `test-backend-ops support --output csv`. */
export function supportedCases(csv: string): GgmlCase[] {
  const rows = csv.matchAll(/^"ROCm0","(\w+)","(.*?)","support","1"/gm);
  const distinct = new Map(
    [...rows].map(([row, operation = '', parameters = '']) => [row, { operation, parameters }]),
  );
  return [...distinct.values()];
}

export function caseName({ operation, parameters }: GgmlCase): string {
  return `${operation}(${parameters})`;
}

function settingsOf({ parameters }: GgmlCase): string[] {
  return parameters.match(/\w+=(\[.*?\]|[^,]*)/g) ?? [];
}

/** Roughly its elements, or its multiplications. */
function sizeOf(each: GgmlCase): number {
  const sizes = settingsOf(each).flatMap((setting) => {
    const [key = '', value = ''] = setting.split('=');
    return NOT_A_SIZE.test(key) || !/^[[\d,\]]+$/.test(value) ? [] : (value.match(/\d+/g) ?? []);
  });
  return sizes.reduce((product, size) => product * (Number(size) || 1), 1);
}

/**
 * Up to `count` of one operation's cases, always the same. They are no larger than `largest`, unless all are.
 * Each is the one that brings the most values of parameters that none before it had.
 */
export function sample(cases: readonly GgmlCase[], count: number, largest: number): GgmlCase[] {
  const limit = Math.max(largest, Math.min(...cases.map(sizeOf)));
  const left = cases
    .filter((each) => sizeOf(each) <= limit)
    .map((each) => ({ each, settings: settingsOf(each), order: crc32(each.parameters) }))
    .sort((a, b) => a.order - b.order);
  const seen = new Set<string>();
  const chosen: GgmlCase[] = [];
  while (chosen.length < count && left.length > 0) {
    const news = left.map(({ settings }) => settings.filter((setting) => !seen.has(setting)).length);
    for (const { each, settings } of left.splice(news.indexOf(Math.max(...news)), 1)) {
      chosen.push(each);
      for (const setting of settings) seen.add(setting);
    }
  }
  return chosen;
}
