import { builtin } from '../../model/builtins.ts';
import type { Address, RequestRecord } from '../../model/deletion.ts';
import { isSameName } from './requests.ts';
import { isDefinitionOf, isNamespaceOf, isNear, isOf, type Sought, takesIn, workloadsBehind } from './sought.ts';

const MOST = { ofEachSort: 200, neighbours: 10_000 };

/** Keeps, of any number of requests in any order, a bounded few that can explain one object's deletion. */
export class Sieve {
  readonly #sought: Sought;
  readonly #workloads: Address[];
  /** Apart, so that a controller which repeats one sort of request for days does not push out the rest. */
  readonly #sorts: Record<'own' | 'uses' | 'edits' | 'collections' | 'containers', RequestRecord[]> = {
    own: [],
    uses: [],
    edits: [],
    collections: [],
    containers: [],
  };
  /** Other deletes, one of which may be an owner's. */
  #neighbours: RequestRecord[] = [];

  constructor(sought: Sought) {
    this.#sought = sought;
    this.#workloads = workloadsBehind(sought);
  }

  /** In the order of time. */
  get records(): RequestRecord[] {
    return [...Object.values(this.#sorts).flat(), ...this.#neighbours].sort(byTime);
  }

  add(record: RequestRecord): void {
    const sort = this.#sortOf(record);
    if (sort) {
      if (sort.push(record) > 2 * MOST.ofEachSort) sort.sort(byTime).splice(0, MOST.ofEachSort);
      return;
    }
    const { verb, object } = record;
    if (verb === 'create' || verb === 'use' || !this.#mayReach(object)) return;
    if (this.#neighbours.push(record) > 3 * MOST.neighbours) this.#thinNeighbours();
  }

  /** A claim's deletion reaches its volume, and a GitOps object's any namespace. */
  #mayReach(object: Address): boolean {
    const { plurals, pruners = [] } = this.#sought;
    if (isOf(object, builtin.claim) && plurals.includes(builtin.volume.plural)) return true;
    if (pruners.some((pruner) => isOf(object, pruner))) return true;
    return isNear(object, this.#sought) && object.plural !== builtin.event.plural;
  }

  #sortOf({ verb, object, isEdit }: RequestRecord): RequestRecord[] | undefined {
    const { own, uses, edits, collections, containers } = this.#sorts;
    if (takesIn(object, this.#sought)) return verb === 'use' ? uses : object.name ? own : collections;
    if (isEdit && this.#workloads.some((it) => isSameName(it, object))) return edits;
    if (verb === 'use' || !(isOf(object, builtin.namespace) || isOf(object, builtin.crd))) return undefined;
    return isNamespaceOf(object, this.#sought) || isDefinitionOf(object, this.#sought) ? containers : undefined;
  }

  /** Those that were read last stay too: the delete that they led to may be yet to come. */
  #thinNeighbours(): void {
    const last = this.#neighbours.splice(-MOST.neighbours);
    const anchors = this.#sorts.own.filter(({ verb }) => verb !== 'create').sort(byTime);
    const leads = this.#neighbours.map((record) => {
      const next = anchors.find(({ at }) => at >= record.at);
      return { record, lead: next ? next.at - record.at : Number.MAX_VALUE };
    });
    const nearest = leads.sort((a, b) => a.lead - b.lead).slice(0, MOST.neighbours);
    this.#neighbours = [...nearest.map(({ record }) => record), ...last];
  }
}

function byTime(a: RequestRecord, b: RequestRecord): number {
  return a.at - b.at;
}
