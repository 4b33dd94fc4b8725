import { isContainer, isExtension, isWorkload } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Ref } from '../../model/ref.ts';
import { inLayers, type Precedence } from '../layers.ts';
import type { Saved, SavedRun } from './run.ts';
import { isContent } from './snapshots.ts';

const { serviceAccount, secret, configMap, claim, volume, cronJob, admissionPolicyBinding, resourceQuota } = builtin;

const STAGES = [
  'container',
  // The token controller deletes a token Secret whose account it cannot find.
  'account',
  // Before anything that a controller would answer by making a blank one.
  'data',
  'ordinary',
  // A controller starts once its objects are back.
  'workload',
  // A CronJob has to be told of its running Jobs.
  'schedule',
  // Until their backends run or their usage is counted, these refuse the creation of others.
  'admission',
] as const;

export interface RestoreOrder {
  layers: Saved[][];
  depths: ReadonlyMap<Saved, number>;
}

/** Within its stage an object follows its parents, and what it refers to. In a cycle it is a reference that gives way. */
export function orderOf(
  run: SavedRun,
  objects: readonly Saved[],
  refersTo: (object: KubeObject) => Ref[],
): RestoreOrder {
  const planned = new Set(objects);
  const stages = new Map(objects.map((saved) => [saved, STAGES.indexOf(stageOf(saved.object))]));
  const stage = (saved: Saved): number => stages.get(saved) ?? 0;
  const referents = (saved: Saved): Saved[] =>
    refersTo(saved.object).flatMap((ref) => run.named(ref) ?? run.named({ ...ref, namespace: undefined }) ?? []);
  const after = (second: Saved, firsts: Saved[]): Precedence<Saved>[] =>
    firsts.filter((first) => planned.has(first)).map((first) => ({ first, second }));

  const elders = (saved: Saved): Saved[] => run.parentsOf(saved).filter((parent) => stage(parent) <= stage(saved));
  const referrers = objects.filter((saved) => stage(saved) > STAGES.indexOf('data'));
  const precedences = [
    ...objects.flatMap((saved) => after(saved, elders(saved))),
    ...referrers.flatMap((saved) => after(saved, referents(saved))),
  ];
  const { layers } = inLayers(objects, precedences, stage);
  return { layers, depths: new Map(layers.flatMap((layer, depth) => layer.map((saved) => [saved, depth]))) };
}

/** Both are re-created, and the parent is not the first. */
export function comesLater({ depths }: RestoreOrder, parent: Saved, dependent: Saved): boolean {
  return (depths.get(parent) ?? -1) >= (depths.get(dependent) ?? Number.POSITIVE_INFINITY);
}

function stageOf(object: KubeObject): (typeof STAGES)[number] {
  if (isContainer(object)) return 'container';
  if (isKind(object, serviceAccount)) return 'account';
  if (isKind(object, secret, configMap, claim, volume) || isContent(object)) return 'data';
  if (isKind(object, cronJob)) return 'schedule';
  if (isWorkload(object)) return 'workload';
  const admits = isExtension(object) || isKind(object, admissionPolicyBinding, resourceQuota);
  return admits ? 'admission' : 'ordinary';
}
