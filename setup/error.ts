/** A failure that the user can act on: its message alone is shown, after `hipx: `. */
export class HipxError extends Error {
  override readonly name: string = 'HipxError';
}
