import type { Graph } from '../graph/graph.ts';
import { groupBy } from '../model/collections.ts';
import { valueAt } from '../model/fields.ts';
import { type KubeObject, type Manifest, type OwnerReference, ownersOf } from '../model/object.ts';
import type { Step } from '../model/step.ts';

/** Something other than a step of ours clears the way of a deletion: a person who follows our advice. */
export interface Resumption {
  action: 'resume';
  object: KubeObject;
}

export type Trigger = Step | Resumption;

/** What a plan's edits make of the objects, whichever wave they are in. */
export class Edits {
  readonly triggers: readonly Trigger[];
  readonly #graph: Graph;
  readonly #byUid: Map<string | undefined, Trigger[]>;

  constructor(graph: Graph, triggers: readonly Trigger[]) {
    this.triggers = triggers;
    this.#graph = graph;
    const edits = triggers.filter(({ action }) => action !== 'delete');
    this.#byUid = groupBy(edits, ({ object }) => object.metadata.uid);
  }

  released(object: KubeObject): string[] {
    return this.#to(object)
      .filter((edit) => edit.action === 'release')
      .map(({ finalizer }) => finalizer);
  }

  /** The owner references that it is left with. */
  ownersOf(object: KubeObject): OwnerReference[] {
    const detached = this.#to(object).flatMap((edit) => (edit.action === 'detach' ? edit.ownerUid : []));
    return ownersOf(object).filter(({ uid }) => !detached.includes(uid));
  }

  isRecreated(object: KubeObject): boolean {
    return this.#to(object).some(({ action }) => action === 'recreate' || action === 'replace');
  }

  /** What an apply makes of it, as its dry run showed. */
  resultOf(object: KubeObject): Manifest | undefined {
    return this.#to(object).find((edit) => 'result' in edit)?.result;
  }

  /** Undefined when neither an edit nor the object as it was read has the field. */
  valueAt(object: KubeObject, path: string): unknown {
    const result = this.resultOf(object);
    if (result) return valueAt(result, path);
    const patched = this.#to(object).map((edit) => (edit.action === 'patch' ? valueAt(edit.patch, path) : undefined));
    return patched.findLast((value) => value !== undefined) ?? valueAt(this.#graph.whole(object), path);
  }

  #to({ metadata }: KubeObject): Trigger[] {
    return this.#byUid.get(metadata.uid) ?? [];
  }
}
