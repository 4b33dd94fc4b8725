import type { FinalizerEntry } from '../catalogue/catalogue.ts';
import { destructiveEntry } from '../graph/deployed.ts';
import type { Graph } from '../graph/graph.ts';
import { whyTransient } from '../graph/transient.ts';
import { groupBy } from '../model/collections.ts';
import { numberAt, stringAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { describeObject, groupKindOf, type Ref, refOf } from '../model/ref.ts';
import type { Impact } from '../model/report.ts';
import type { Breakage } from './broken.ts';
import type { Cascade, Removal, Via } from './cascade.ts';
import { prunedBy } from './rules/prunes.ts';
import { policyOf, STORAGE_KINDS, storeOf } from './rules/storage.ts';

/** One object's part in an impact. */
export interface Effect extends Pick<Impact, 'effect' | 'reason' | 'restorable'> {
  /** For stored data, the store and its claim. */
  objects: [KubeObject, ...KubeObject[]];
  /** The UID of the object whose removal has this effect. */
  cause: string;
}

/** The worst first. */
const ORDER: Impact['effect'][] = ['data-destroyed', 'cleanup-skipped', 'cleanup-runs', 'left-broken', 'deleted'];

const REASONS: Record<Via, string> = {
  delete: 'by a step of the plan',
  release: 'once no finalizer is left',
  unblocked: 'an earlier deletion goes ahead',
  awaited: 'an earlier deletion goes ahead',
  owner: 'by the garbage collector, once the owners have gone',
  parent: 'by the controller of a parent that goes',
  container: 'with a namespace or CRD',
  reclaim: 'once the claim has gone',
  retention: "by a StatefulSet's retention policy",
  scale: 'a StatefulSet shrinks',
  expiry: "once a Job's time to live is over",
  node: 'with a Node',
  prune: 'pruned',
};

const BREAKAGES = { refers: 'refers to', selected: 'can no longer be reached through', scheduled: 'loses its Pods on' };

const UNSEEN = {
  remote: 'it prunes what it deployed to another cluster, where we cannot look',
  unread: 'not all that it prunes could be read',
};

export function effectsOf(cascade: Cascade, breakages: readonly Breakage[] = []): Effect[] {
  const own = [...cascade.removals.values()].flatMap((removal) => {
    const effects = [...deletionOf(cascade, removal), ...cleanupEffects(cascade.graph, removal)];
    return effects.map(
      (effect): Effect => ({ objects: [removal.object], cause: removal.object.metadata.uid, ...effect }),
    );
  });
  return [...own, ...breakages.map(breakageEffect)];
}

/** The loss of one volume or stored snapshot. It has an entry to itself, since its reason gives its own size. */
export function isOfVolume(effect: Impact['effect'], object: Pick<Ref, 'apiVersion' | 'kind'>): boolean {
  return effect === 'data-destroyed' && STORAGE_KINDS.includes(groupKindOf(object));
}

/** It needs consent of its own, even inside an agreed target: lost data, a prune, or what goes because of a mere edit. */
export function isGrave({ removals }: Cascade, { effect, cause }: Effect): boolean {
  const { via, from } = removals.get(cause) ?? {};
  const isBeyond = via === 'prune' || (!from && (via === 'owner' || via === 'expiry'));
  return effect === 'data-destroyed' || (effect === 'deleted' && isBeyond);
}

/** Like effects as one entry, the worst first. */
export function toImpact(effects: readonly Effect[]): Impact[] {
  const groups = groupBy(effects, ({ effect, objects: [first], reason, restorable, cause }) =>
    [effect, groupKindOf(first), reason, restorable, isOfVolume(effect, first) && cause].join('\n'),
  );
  return [...groups.values()]
    .map((group): Impact => {
      const [{ effect, reason, restorable, objects: first }] = group;
      const objects = group.flatMap((member) => member.objects.map(refOf));
      return { effect, object: refOf(first[0]), count: objects.length, objects, reason, restorable };
    })
    .sort((a, b) => ORDER.indexOf(a.effect) - ORDER.indexOf(b.effect));
}

/** Whether the data behind a volume or a snapshot's content is erased. Its driver does that, under a finalizer. */
export function isErased(cascade: Cascade, { object, skipped }: Removal): boolean {
  const policy = policyOf(cascade, object);
  return policy !== undefined && policy !== 'Retain' && skipped.length === 0;
}

type Part = Omit<Effect, 'objects' | 'cause'> & Partial<Pick<Effect, 'objects'>>;

function deletionOf(cascade: Cascade, removal: Removal): Part[] {
  const { graph, edits } = cascade;
  const { object, via, from } = removal;
  const how = edits.isRecreated(object)
    ? 'and created again, under a new UID'
    : `${REASONS[via]}${via === 'prune' && from ? ` by ${describeObject(from.object)}` : ''}`;
  const deleted = (restorable: boolean, fate?: string): Part => ({
    effect: 'deleted',
    reason: fate ? `${how}; ${fate}` : how,
    restorable,
  });
  const destroyed = (reason: string): Part => ({ effect: 'data-destroyed', reason, restorable: false });

  if (isErased(cascade, removal)) {
    const policy = policyOf(cascade, object);
    const claim = removal.links.find((link) => link.via === 'reclaim')?.from?.object;
    const loss = destroyed(`${sizeOf(graph, object)} is erased, since the policy is ${policy}`);
    return [
      { ...loss, objects: claim ? [object, claim] : [object] },
      ...(policy === 'Recycle' ? [] : [deleted(false)]),
    ];
  }
  const store = storeOf(graph, object);
  if (store === 'unknown')
    return [destroyed(`${sizeOf(graph, object)} may be erased: its policy could not be read`), deleted(false)];
  if (!store) return [deleted(edits.isRecreated(object) || !whyTransient(object))];
  const isKept = policyOf(cascade, store) === 'Retain';
  return [deleted(isKept, isKept ? `${describeObject(store)} is retained, with ${sizeOf(graph, store)}` : undefined)];
}

function sizeOf(graph: Graph, object: KubeObject): string {
  const whole = graph.whole(object);
  const bytes = numberAt(whole, 'status.restoreSize');
  const size =
    stringAt(whole, 'spec.capacity.storage') ??
    stringAt(whole, 'spec.resources.requests.storage') ??
    (bytes && `${Number((bytes / 2 ** 30).toPrecision(6))}Gi`);
  return size ? `the data on ${size}` : 'the stored data';
}

function cleanupEffects(graph: Graph, removal: Removal): Part[] {
  const { object, cleanups, skipped } = removal;
  if (cleanups.length === 0 && skipped.length === 0) return [];
  const entryOf = (finalizer: string): FinalizerEntry | undefined => graph.entryFor(object, finalizer);
  const describe = (finalizer: string): string =>
    `${finalizer} ${entryOf(finalizer)?.cleansUp ?? 'is not in the catalogue, so what it cleans up is not known'}`;
  const unseen = prunedBy(graph, removal)?.unseen;
  return [
    ...skipped.map(
      (finalizer): Part => ({ effect: 'cleanup-skipped', reason: describe(finalizer), restorable: false }),
    ),
    ...cleanups.flatMap((finalizer): Part[] => {
      const entry = destructiveEntry(graph, object, finalizer);
      if (!entry && entryOf(finalizer))
        return [{ effect: 'cleanup-runs', reason: `${finalizer} is set to keep what it made`, restorable: true }];
      const doubt = entry?.prunes && unseen;
      const reason = doubt ? `${describe(finalizer)}; ${UNSEEN[doubt]}` : describe(finalizer);
      const restorable = !doubt && (entry?.destroys === 'none' || entry?.destroys === 'cluster');
      // What becomes of a volume or a snapshot is for its policy to say.
      const destroysData = entry?.destroys === 'data' && !STORAGE_KINDS.includes(groupKindOf(object));
      const effects = ['cleanup-runs' as const, ...(destroysData ? ['data-destroyed' as const] : [])];
      return effects.map((effect) => ({ effect, reason, restorable }));
    }),
  ];
}

function breakageEffect({ object, loses, how }: Breakage): Effect {
  const reason = `${BREAKAGES[how]} ${describeObject(loses)}`;
  return { effect: 'left-broken', objects: [object], cause: loses.metadata.uid, reason, restorable: true };
}
