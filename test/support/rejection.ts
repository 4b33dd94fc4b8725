import { expect } from 'vitest';
import { eventually } from '../../src/testing/eventually.ts';

/**
 * Tries until the attempt fails with such a message, and gives the error. `expect().rejects` will not do: among
 * concurrent tests, a try that is still pending is charged to whichever test ends next.
 */
export function eventualRejection(attempt: () => Promise<unknown>, message: string | RegExp = '') {
  return eventually(async () => {
    const error = await attempt().then(
      () => undefined,
      (reason) => reason,
    );
    expect(error?.message).toMatch(message);
    return error;
  });
}
