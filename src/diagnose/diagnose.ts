import { everything, kindDefinedBy } from '../graph/contents.ts';
import { isCordoned } from '../graph/drain.ts';
import type { Graph } from '../graph/graph.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { isTerminating, type KubeObject, ownersOf, uidOf } from '../model/object.ts';
import { nameKey, nameKeyOf, refTo } from '../model/ref.ts';
import { resourceName } from '../model/resource.ts';
import { DEFAULT_STUCK_AFTER, deletionRequestedAt } from './case.ts';
import { followChains } from './chains.ts';
import { type Diagnosis, unchained, type Verdict } from './diagnosis.ts';
import { leftBehind } from './helm/leftovers.ts';
import { stuckReleases, stuckReleasesBehind } from './helm/stuck.ts';
import { merge } from './merge.ts';
import { unshownDeletions } from './pasted/excerpts.ts';
import { apisUnavailable } from './rules/api-unavailable.ts';
import { attachmentsLostWith } from './rules/attachment.ts';
import { conversionsFailing } from './rules/conversion-failing.ts';
import { blockedDrains } from './rules/drain.ts';
import { podsLostWith } from './rules/node-unreachable.ts';
import { ownershipFaults } from './rules/ownership.ts';
import { runawaysAndPileUps } from './rules/pile-up.ts';
import { mayBeReleased, releasedVolumes } from './rules/released-volume.ts';
import { stranded } from './rules/stranded.ts';

export interface ScanOptions {
  /** Left out: the whole cluster. */
  namespace?: string;
  /** Milliseconds before a deletion is worth explaining. Other findings apply at any age. */
  stuckAfter?: number;
  /** Explains younger deletions too. */
  atAnyAge?: boolean;
  /** The object to take as the example of its group. */
  example?: KubeObject;
  /** Judges only these objects. Their chains and culprits may lead to others. */
  filter?: (object: KubeObject) => boolean;
}

/** Every root cause in a namespace or in the cluster, the most important first. */
export function scan(graph: Graph, options: ScanOptions = {}): Diagnosis[] {
  const { namespace, stuckAfter = DEFAULT_STUCK_AFTER, example } = options;
  const objects = inScope(graph, options);
  const stuck = objects.filter((object) => isTerminating(object) && isOldEnough(graph, object, options));
  const chains = followChains(graph, stuck, stuckAfter);

  const blamed = new Set(chains.flatMap(({ culprit }) => (culprit ? nameKey(culprit) : [])));
  const resources = graph.kinds.stored.filter(({ namespaced }) => namespaced || namespace === undefined);
  const outages = [
    ...(namespace === undefined ? apisUnavailable(graph) : []),
    ...conversionsFailing(graph, resources, namespace),
  ];
  const judged = new Set(chains.flatMap(({ cause, objects }) => (cause === 'invalid-owner' ? objects.map(uidOf) : [])));
  const dependents = objects.filter((object) => object.metadata.ownerReferences && !judged.has(uidOf(object)));
  const reached = new Set(chains.flatMap(({ objects: [first], chain }) => [first, ...chain].map(uidOf)));
  const undrained = objects.filter((object) => isKind(object, builtin.node) && !reached.has(uidOf(object)));
  if (example) dependents.sort((a, b) => Number(isSameObject(b, example)) - Number(isSameObject(a, example)));
  return merge([
    ...chains,
    ...unchained([
      ...outages.filter(({ culprit }) => !culprit || !blamed.has(nameKey(culprit))),
      ...stranded(graph, objects),
      ...unshownDeletions(graph, objects),
      ...blockedDrains(graph, undrained, options.atAnyAge ? 0 : stuckAfter),
      ...releasedVolumes(graph, objects, namespace),
      ...ownershipFaults(graph, dependents),
      ...runawaysAndPileUps(graph, objects),
      ...stuckReleases(graph, objects, options),
    ]),
  ]);
}

/** The deletions that `scan` passed over for their age. Pods within their grace period are in every busy cluster. */
export function tooYoung(graph: Graph, diagnoses: readonly Diagnosis[], options: ScanOptions): KubeObject[] {
  const isInGrace = ({ metadata }: KubeObject): boolean =>
    Boolean(metadata.deletionGracePeriodSeconds) && Date.parse(metadata.deletionTimestamp ?? '') > graph.now;
  const young = inScope(graph, options).filter(
    (object) => isTerminating(object) && !isOldEnough(graph, object, options) && !isInGrace(object),
  );
  if (young.length === 0) return [];
  const reported = new Set(diagnoses.flatMap(({ chain, objects }) => [...chain, ...objects].map(nameKeyOf)));
  return young.filter((object) => !reported.has(nameKeyOf(object)));
}

function inScope(graph: Graph, { namespace, filter }: ScanOptions): readonly KubeObject[] {
  const home = namespace === undefined ? undefined : graph.get(refTo(builtin.namespace, namespace));
  const { objects: content } = everything(graph, namespace);
  const all = home ? [home, ...content] : content;
  return filter ? all.filter(filter) : all;
}

function isOldEnough(
  graph: Graph,
  object: KubeObject,
  { stuckAfter = DEFAULT_STUCK_AFTER, atAnyAge = stuckAfter === 0 }: ScanOptions,
): boolean {
  return atAnyAge || graph.now - deletionRequestedAt(object) >= stuckAfter;
}

/** The root causes that concern these objects, at any age, in the order in which they must be cleared. */
export function explain(graph: Graph, targets: readonly KubeObject[], stuckAfter = DEFAULT_STUCK_AFTER): Diagnosis[] {
  const leaving = targets.filter(isTerminating);
  const staying = targets.filter((target) => !isTerminating(target));
  return merge([
    ...unchained(stranded(graph, leaving)),
    ...followChains(graph, leaving, stuckAfter),
    ...staying.flatMap((target) => troublesOf(graph, target, stuckAfter)),
    ...unchained([...stuckReleasesBehind(graph, staying, stuckAfter), ...leftBehind(graph, staying)]),
  ]);
}

/** An object that is not being deleted can still be a victim, a culprit, or next in a deletion's way. */
function troublesOf(graph: Graph, target: KubeObject, stuckAfter: number): Diagnosis[] {
  const { namespace, name, uid } = target.metadata;
  if (isKind(target, builtin.namespace)) return scan(graph, { namespace: name, stuckAfter, atAnyAge: true });
  const own = graph.resourceOf(target);
  const isOfItsKind = ({ cause, culprit }: Verdict): boolean =>
    cause === 'conversion-failing' && own !== undefined && culprit?.name === resourceName(own);
  const involvesIt = ({ objects, culprit }: Verdict): boolean =>
    (culprit !== undefined && nameKey(culprit) === nameKeyOf(target)) ||
    objects.some((object) => isSameObject(object, target) || ownersOf(object).some((owner) => owner.uid === uid));
  const concerns = (verdict: Verdict): boolean =>
    verdict.cause !== 'release-stuck' && (involvesIt(verdict) || isOfItsKind(verdict));
  if (namespace) return scan(graph, { namespace, stuckAfter, atAnyAge: true, example: target }).filter(concerns);

  const residents = isKind(target, builtin.node)
    ? [...podsLostWith(graph, target), ...attachmentsLostWith(graph, target)]
    : [];
  const drain = followChains(graph, isCordoned(graph, target) ? [target, ...residents] : residents, stuckAfter);
  const defined = isKind(target, builtin.crd) ? kindDefinedBy(graph, target) : undefined;
  const resource = defined ?? own;
  const peers = resource ? graph.list(resource).objects : [];
  const faults = unchained([
    ...(isKind(target, builtin.apiService) ? apisUnavailable(graph) : []),
    ...conversionsFailing(graph, resource ? [resource] : []),
    ...(defined ? [] : runawaysAndPileUps(graph, peers)),
    ...(mayBeReleased(target) ? releasedVolumes(graph, graph.list(builtin.claim).objects) : []),
    ...ownershipFaults(graph, [target]),
  ]);
  return [...drain, ...faults.filter(concerns)];
}

function isSameObject(a: KubeObject, b: KubeObject): boolean {
  return a.metadata.name === b.metadata.name && nameKeyOf(a) === nameKeyOf(b);
}
