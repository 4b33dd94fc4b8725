import { holderOf } from '../../model/conventions.ts';
import { describeRef } from '../../model/ref.ts';
import type { Case } from '../case.ts';
import type { Blocker } from '../diagnosis.ts';
import { releaseAdvice } from '../leaks.ts';
import { unexplained } from '../progress.ts';
import { usedBy } from './in-use.ts';

/** A hold keeps an object until its holder has cleaned up. */
export function hold(subject: Case, finalizer: string): Blocker[] {
  const { graph, object } = subject;
  const holder = holderOf(object, finalizer);
  const found = holder && graph.find(holder, { after: object });
  if (!holder || !found || found.state === 'unknown') {
    const problem = holder
      ? `it is held by ${describeRef(holder)}, which could not be read`
      : 'it has a hold whose holder is not recorded';
    const advice = [releaseAdvice(graph, object, finalizer, 'If nothing needs it, release the hold.')];
    return [unexplained(subject, problem, { advice, finalizer })];
  }
  if (found.state === 'present' && found.object.metadata.uid === holder.uid) {
    return usedBy(subject, finalizer, [{ user: found.object, how: 'holds it for its own cleanup' }]);
  }
  const confidence = found.state === 'absent' ? found.trust : 'certain';
  const text = `the holder was ${describeRef(holder)} with UID ${holder.uid}, and no such object exists`;
  const repair = { type: 'release', finalizer, loss: 'none', proven: confidence === 'certain' } as const;
  return [
    {
      cause: 'in-use',
      confidence,
      summarise: (what) => `A hold keeps ${what} for ${describeRef(holder)}, which is gone`,
      objects: [object],
      culprit: holder,
      finalizer,
      evidence: [{ source: 'annotation', text }],
      advice: [{ summary: 'Free the hold. Nothing needs it any more.', repair }],
    },
  ];
}
