import { whyNotRescuable } from '../graph/recreatable.ts';
import type { Case } from './case.ts';
import type { Advice } from './diagnosis.ts';

/** The offer of a rescue, where the object could be created again without loss. */
export function keepAdvice({ graph, object }: Pick<Case, 'graph' | 'object'>): Advice[] {
  if (whyNotRescuable(graph, object)) return [];
  return [{ summary: 'If it was deleted by mistake, rescue it, with its dependents.', repair: { type: 'keep' } }];
}
