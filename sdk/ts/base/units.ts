function scaled(value: number, step: number, units: readonly string[]): string {
  let [amount, index] = [value, 0];
  for (; amount >= step && index < units.length - 1; index++) amount /= step;
  const decimals = index === 0 || amount >= 100 ? 0 : amount >= 10 ? 1 : 2;
  return `${amount.toFixed(decimals)} ${units[index]}`;
}

export function durationText(nanoseconds: number): string {
  return scaled(nanoseconds, 1000, ['ns', 'us', 'ms', 's']);
}

export function sizeText(bytes: number): string {
  return scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
}

/** A whole number of nanoseconds in a larger unit, exactly: 1500 with 3 places is "1.500". */
export function decimalText(nanoseconds: number, places: number): string {
  const digits = String(Math.abs(nanoseconds)).padStart(places + 1, '0');
  return `${nanoseconds < 0 ? '-' : ''}${digits.slice(0, -places)}.${digits.slice(-places)}`;
}
