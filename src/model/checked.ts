/** What a diagnosis looks for. */
export type Check = 'deletions' | 'owners' | 'copies' | 'apis' | 'drains' | 'volumes' | 'releases' | 'producers';

/** What an all-clear rests on. */
export interface Checked {
  checks: Check[];
  /** How many objects were read, and of how many kinds. */
  objects: number;
  kinds: number;
}
