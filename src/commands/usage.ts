import { UsageError } from '../model/errors.ts';

/** A blank value is what an unset variable gives. It must not widen or move a command. Keys are flags, for the message. */
export function checkNotBlank(flags: Record<string, string | readonly string[] | undefined>, what = 'a name'): void {
  for (const [flag, values = []] of Object.entries(flags))
    if ([values].flat().some((value) => value.trim() === '')) throw new UsageError(`--${flag} needs ${what}`);
}
