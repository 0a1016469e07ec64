import { distance } from 'fastest-levenshtein';

const LONGEST_NAME = 200;

/** "; did you mean X?" for the candidate nearest to a misspelt word, or nothing if none is near. */
export function suggestion(word: string, candidates: Iterable<string>): string {
  if (word.length > LONGEST_NAME) return '';
  let best = { name: '', edits: Math.max(2, Math.floor(word.length / 3)) + 1 };
  for (const name of candidates) {
    const edits = distance(word.toLowerCase(), name.toLowerCase());
    if (edits < best.edits) best = { name, edits };
  }
  return best.name ? `; did you mean ${best.name}?` : '';
}
