/** As in the names of dumps: eight lower-case hexadecimal digits. */
export function crcText(crc32: number): string {
  return crc32.toString(16).padStart(8, '0');
}
