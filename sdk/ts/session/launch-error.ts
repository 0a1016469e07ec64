import { HipxError } from '../base/error.js';

/** The program could not be started. `status` is what a shell would end with. */
export class LaunchError extends HipxError {
  override readonly name: string = 'LaunchError';

  constructor(
    message: string,
    readonly status: 126 | 127,
  ) {
    super(message);
  }
}
