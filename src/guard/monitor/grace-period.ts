import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import type { Cause } from '../../model/causes.ts';
import type { KubeObject } from '../../model/object.ts';

/** What any orderly deletion looks like until the garbage collector arrives, or until discovery shows a new kind. */
const OFTEN_PASSING = new Set<Cause>(['orphan', 'stale-owner', 'invalid-owner', 'stranded']);

/** Holds back the faults of ownership that have not lasted yet. */
export class GracePeriod {
  readonly #period: number;
  #faultySince = new Map<string, number>();

  constructor(period: number) {
    this.#period = period;
  }

  /** Takes all of a scan's diagnoses. `nextAt` is when the first object that is held back will have lasted. */
  sift(diagnoses: readonly Diagnosis[], now: number): { lasting: Diagnosis[]; nextAt: number } {
    const earlier = this.#faultySince;
    this.#faultySince = new Map();
    let nextAt = Number.POSITIVE_INFINITY;
    const hasLasted = ({ metadata: { uid } }: KubeObject): boolean => {
      const since = earlier.get(uid) ?? now;
      this.#faultySince.set(uid, since);
      if (now < since + this.#period) nextAt = Math.min(nextAt, since + this.#period);
      return now >= since + this.#period;
    };
    const lasting = diagnoses.flatMap((diagnosis): Diagnosis[] => {
      if (!OFTEN_PASSING.has(diagnosis.cause) || diagnosis.chain.length > 0) return [diagnosis];
      const [first, ...rest] = diagnosis.objects.filter(hasLasted);
      return first ? [{ ...diagnosis, objects: [first, ...rest] }] : [];
    });
    return { lasting, nextAt };
  }
}
