import { isDeepStrictEqual } from 'node:util';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import type { KubeClient } from '../../kube/api.ts';
import { hasStatus } from '../../kube/errors.ts';
import { isProblem } from '../../model/causes.ts';
import { uniqueBy } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import { finalizersOf, type KubeObject, ownersOf } from '../../model/object.ts';
import { groupKindOf, nameKey, type Ref, refOf } from '../../model/ref.ts';
import { isConversionFailure } from '../../model/rejection.ts';
import type { Gap } from '../../model/report.ts';
import { type Resource, resourceName } from '../../model/resource.ts';
import { isBuiltInGroup } from '../../snapshot/kinds.ts';
import type { WatchedSnapshot } from '../cache/watched-snapshot.ts';
import { causeKey, stuckObjectsOf } from './reporter.ts';

export interface Confirmed {
  diagnoses: Diagnosis[];
  /** The reads that failed. */
  gaps: Gap[];
  /** Something was held back, so another look is due even if no watch asks for one. */
  hasDoubts: boolean;
}

/**
 * A watch may lag, or be dead and not yet known to be. So before a finding is announced, the objects that it names are
 * compared with the server, each of them once for as long as the finding lasts.
 */
export class Confirmation {
  readonly #snapshot: WatchedSnapshot;
  readonly #client: Pick<KubeClient, 'get'>;
  readonly #timeout: number;
  #confirmed = new Set<string>();
  #doubted = new Set<string>();
  #announced = new Map<string, Diagnosis>();

  /** `timeout` is how many milliseconds the reads for one scan may take together. */
  constructor(snapshot: WatchedSnapshot, client: Pick<KubeClient, 'get'>, timeout: number) {
    this.#snapshot = snapshot;
    this.#client = client;
    this.#timeout = timeout;
  }

  /** Takes all of a scan's diagnoses. One that is in doubt stays as it was last announced, or is left out. */
  async sift(found: readonly Diagnosis[]): Promise<Confirmed> {
    const deadline = AbortSignal.timeout(this.#timeout);
    const confirmed = new Set<string>();
    const doubted = new Set<string>();
    const gaps: Gap[] = [];
    const isConfirmed = async (diagnosis: Diagnosis, witness: Ref): Promise<boolean> => {
      const resource = this.#watchedResourceOf(witness);
      if (!resource) return true;
      const key = `${causeKey(diagnosis)} ${nameKey(witness)} ${witness.uid}`;
      const noteGap = (why: string): void =>
        void gaps.push({
          resource: resourceName(resource),
          type: 'failed',
          reason: `cannot confirm a finding: ${why}`,
        });
      try {
        if (this.#confirmed.has(key) || (await this.#isAsWatched(resource, witness, deadline))) confirmed.add(key);
        // Once may be a race with the watch.
        else if (this.#doubted.has(key)) noteGap('the watch is behind the server');
      } catch (error) {
        noteGap(messageOf(error));
      }
      if (!confirmed.has(key)) doubted.add(key);
      return confirmed.has(key);
    };
    const verdicts = await Promise.all(
      found.map((diagnosis) => Promise.all(witnessesOf(diagnosis).map((witness) => isConfirmed(diagnosis, witness)))),
    );
    const sifted = found.map((it, index) => (verdicts[index]?.every(Boolean) ? it : this.#announced.get(keyOf(it))));
    const diagnoses = [...new Set(sifted)].filter((diagnosis) => diagnosis !== undefined);
    this.#confirmed = confirmed;
    this.#doubted = doubted;
    this.#announced = new Map(diagnoses.map((diagnosis) => [keyOf(diagnosis), diagnosis]));
    return { diagnoses, gaps: uniqueBy(gaps, ({ resource }) => resource), hasDoubts: doubted.size > 0 };
  }

  /** What is known of any other kind came from a live read. And a reference in the wrong scope names no object. */
  #watchedResourceOf(witness: Ref): Resource | undefined {
    const kind = groupKindOf(witness);
    const resource = this.#snapshot.isCurrent(kind) ? this.#snapshot.kinds.get(kind) : undefined;
    return resource?.namespaced === Boolean(witness.namespace) ? resource : undefined;
  }

  async #isAsWatched(resource: Resource, witness: Ref, signal: AbortSignal): Promise<boolean> {
    const watched = this.#snapshot.entry(groupKindOf(witness), witness.namespace, witness.name)?.object;
    try {
      const live = await this.#client.get(resource, witness, { metadataOnly: true, signal });
      return isDeepStrictEqual(live && stateOf(resource, live), watched && stateOf(resource, watched));
    } catch (error) {
      // Conversion fails only where there is an object to convert.
      if (hasStatus(error, 500, 429) && isConversionFailure(error.message)) return watched !== undefined;
      throw error;
    }
  }
}

/** The example in the log, all that would get an Event, and the culprit, whose absence may be the point. */
function witnessesOf(diagnosis: Diagnosis): Ref[] {
  if (!isProblem(diagnosis)) return [];
  const { objects, culprit } = diagnosis;
  return uniqueBy([...[objects[0], ...stuckObjectsOf(diagnosis)].map(refOf), ...(culprit ? [culprit] : [])], nameKey);
}

/** Not a custom object's generation, which without a status subresource may never stand still. */
function stateOf({ group }: Resource, object: KubeObject): unknown {
  const { uid, deletionTimestamp, generation } = object.metadata;
  const owners = ownersOf(object).map((owner) => owner.uid);
  return [uid, deletionTimestamp, finalizersOf(object), owners, isBuiltInGroup(group) && generation];
}

function keyOf(diagnosis: Diagnosis): string {
  return `${groupKindOf(diagnosis.objects[0])} ${causeKey(diagnosis)}`;
}
