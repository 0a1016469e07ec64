/** Map.groupBy, which Node 20 lacks. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) addTo(groups, keyOf(item), item);
  return groups;
}

export function addTo<T, Key>(groups: Map<Key, T[]>, key: Key, item: T): void {
  entryOf(groups, key, () => []).push(item);
}

/** The value for `key`, which is made and added if there is none. */
export function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, make: () => NoInfer<Value>): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}

/** How many of the first items pass a test that all later ones fail, by binary search. */
export function countLeading<T>(items: ArrayLike<T>, passes: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle] as T)) low = middle + 1;
    else high = middle;
  }
  return low;
}
