/** A failure that the user can act on: its message alone is shown, after `hipx: `. */
export class HipxError extends Error {
  override readonly name: string = 'HipxError';
}

/** The exit status when hipx itself has failed. */
export const HIPX_FAILED = 125;

/** `what` holds the path, and `error` is the system's. */
export function cannotRead(what: string, error: unknown): HipxError {
  const { code, message } = error as NodeJS.ErrnoException;
  return new HipxError(
    `cannot read ${what}: ${code === 'ENOENT' ? 'there is no such file or folder' : message}`,
  );
}
