import type { Graph } from '../graph/graph.ts';
import { cleanupsOf } from '../graph/traits.ts';
import { reachableFrom } from '../model/collections.ts';
import { finalizersOf, isTerminating, type KubeObject, type Manifest } from '../model/object.ts';
import { type Propagation, propagationBy } from '../model/step.ts';
import type { Relatives } from './relatives.ts';
import type { Edits } from './triggers.ts';

/** Why an object goes. */
export type Via =
  | 'delete'
  | 'release'
  /** Its deletion had been asked for, and what stopped that is taken out of the way. */
  | 'unblocked'
  /** Its deletion had begun, and waited for other objects that go. */
  | 'awaited'
  | 'owner'
  | 'parent'
  | 'container'
  | 'reclaim'
  | 'retention'
  | 'scale'
  | 'expiry'
  | 'node'
  | 'prune';

export interface Link {
  via: Via;
  from?: Removal;
}

/** An object that goes, or may. `via` and `from` give the first way in which it was reached. */
export interface Removal extends Link {
  object: KubeObject;
  /** Every way in which it was reached. */
  links: Link[];
  propagation: Propagation;
  /** The finalizers whose cleanup is set going. */
  cleanups: string[];
  /** The finalizers that are released before their work is done. */
  skipped: string[];
  /** The workload whose start lets it go. */
  starter?: Manifest;
  /** The object whose prune it follows from, if nothing else takes it. */
  pruner?: Removal;
}

export interface Consequence extends Link {
  object: KubeObject;
  /** Left out: as its finalizers say. */
  propagation?: Propagation;
  starter?: Manifest;
}

/** The removal, and those that it follows from, the nearest first. */
export function lineOf(removal: Removal): Removal[] {
  return [...reachableFrom([removal], ({ from }) => (from ? [from] : []))];
}

/** The policies under which more and more goes. */
const REACH: Propagation[] = ['Orphan', 'Background', 'Foreground'];

/** What has been found to go so far. Where Kubernetes leaves the outcome to a race, it holds the worse one. */
export class Cascade {
  readonly graph: Graph;
  readonly edits: Edits;
  readonly relatives: Relatives;
  /** By UID, in the order in which they were reached. */
  readonly removals = new Map<string, Removal>();
  /** Those whose consequences have yet to be followed. */
  readonly pending = new Set<Removal>();

  constructor(graph: Graph, edits: Edits, relatives: Relatives) {
    this.graph = graph;
    this.edits = edits;
    this.relatives = relatives;
  }

  takes({ metadata }: KubeObject): boolean {
    return this.removals.has(metadata.uid);
  }

  /** It goes, or nothing holds up a deletion that is under way. */
  isLeaving(object: KubeObject): boolean {
    return this.takes(object) || (isTerminating(object) && finalizersOf(object).length === 0);
  }

  add(consequence: Consequence): void {
    const { object, via, from } = consequence;
    const released = this.edits.released(object);
    const remaining = finalizersOf(object).filter((finalizer) => !released.includes(finalizer));
    const propagation = consequence.propagation ?? propagationBy(remaining);
    const starter = consequence.starter ?? from?.starter;
    const all = cleanupsOf(this.graph, object);
    // The cleanups of a terminating object have had their chance, unless something stood in their way.
    const isSetGoing = !isTerminating(object) || via === 'delete' || via === 'unblocked';
    const cleanups = isSetGoing ? all.filter((finalizer) => starter || remaining.includes(finalizer)) : [];
    const known = this.removals.get(object.metadata.uid);
    if (!known) {
      // The steps of a re-creation detach the dependents themselves.
      const owed = this.edits.isRecreated(object) ? all : [...all, 'orphan'];
      const skipped = released.filter((finalizer) => owed.includes(finalizer));
      const pruner = via === 'prune' ? from : from?.pruner;
      const removal = { object, via, from, links: [{ via, from }], propagation, cleanups, skipped, starter, pruner };
      this.removals.set(object.metadata.uid, removal);
      this.pending.add(removal);
      return;
    }
    // A release only lets a deletion end. The delete before it has said what goes along.
    const isSettled = via === 'release' && known.via === 'delete';
    known.links.push({ via, from });
    if (!isSettled && REACH.indexOf(propagation) > REACH.indexOf(known.propagation)) {
      known.propagation = propagation;
      this.pending.add(known);
    }
    if (cleanups.length > known.cleanups.length) {
      known.cleanups = cleanups;
      this.pending.add(known);
    }
  }
}
