import type { Graph } from '../graph/graph.ts';
import { isContainer } from '../graph/traits.ts';
import type { Cascade } from '../impact/cascade.ts';
import { isTransient, tolerating } from '../kube/errors.ts';
import { SECOND } from '../model/duration.ts';
import { UnmoorError } from '../model/errors.ts';
import type { KubeObject } from '../model/object.ts';
import { describeObjects } from '../model/ref.ts';
import type { Step } from '../model/step.ts';
import { type LateDependents, lateDependents } from '../plan/late-dependents.ts';

interface Duties {
  /** What was shown and journalled before the wait. */
  planned: Cascade;
  retainVolumes?: boolean;
  /** Asks a fresh reading of the cluster. */
  ask<T>(question: (graph: Graph) => T): Promise<T>;
  carryOut(late: LateDependents): Promise<void>;
}

const SHORTEST_REST = 2 * SECOND;
const LONGEST_REST = 15 * SECOND;
/** A slow look earns a rest of so many times its length. */
const REST_PER_LOOK = 5;
/** Every Namespace takes some seconds to go, and to look for its dependents is to read the whole cluster. */
const USUAL_FOR_CONTAINER = 15 * SECOND;

/** While deletions are waited for, looks now and then for the dependents that they have gained. */
export class Vigil {
  readonly #duties: Duties;
  readonly #seen = new Set<string>();
  #began: number | undefined;
  #due = SHORTEST_REST;

  constructor(duties: Duties) {
    this.#duties = duties;
  }

  /** Throws, and so stops the run, when a protected object is among them. */
  async keep(waiting: readonly Step[]): Promise<void> {
    this.#began ??= performance.now();
    const waited = performance.now() - this.#began;
    if (waited < this.#due) return;
    const owners = waiting
      .flatMap(({ object }) => this.#duties.planned.removals.get(object.metadata.uid ?? '')?.object ?? [])
      .filter((object) => !isContainer(object) || waited > USUAL_FOR_CONTAINER);
    if (owners.length === 0) return;

    await this.#look(owners);
    const now = performance.now() - this.#began;
    this.#due = now + Math.max(SHORTEST_REST, Math.min(now / 2, LONGEST_REST), (now - waited) * REST_PER_LOOK);
  }

  async #look(owners: KubeObject[]): Promise<void> {
    const { planned, retainVolumes, ask, carryOut } = this.#duties;
    const isKnown = (object: KubeObject): boolean => planned.takes(object) || this.#seen.has(object.metadata.uid);
    // The wait itself rides out a server that is away.
    const late = await ask((graph) => lateDependents(graph, { owners, isKnown, retainVolumes })).catch(
      tolerating(isTransient),
    );
    if (!late) return;
    for (const { cause } of late.effects) this.#seen.add(cause);
    await carryOut(late);
    if (late.protectedObjects.length > 0) {
      const what = describeObjects(late.protectedObjects);
      throw new UnmoorError('would-destroy', `a deletion that had begun was about to take the protected ${what}`);
    }
  }
}
