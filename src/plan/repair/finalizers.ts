import { type Diagnosis, isForceable, releaseIn } from '../../diagnose/diagnosis.ts';
import { leaksOf } from '../../diagnose/leaks.ts';
import { everything, instancesOf } from '../../graph/contents.ts';
import type { Graph, Listing } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { isHold } from '../../model/conventions.ts';
import { stringsAt } from '../../model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import type { ReleaseStep, Spared } from '../../model/step.ts';
import { isBuiltInGroup, kindKey } from '../../snapshot/kinds.ts';
import { chainOf } from './scope.ts';
import type { ReleaseOptions, Situation } from './situation.ts';

export interface FinalizerReleases {
  /** Allowed, and possible now. */
  ready: ReleaseStep[];
  /** Allowed, once the object has been deleted, is empty, or waits for no other. `reason` says which. */
  postponed: ReleaseStep[];
  spared: Spared[];
  /** The names given with `--finalizer` that nothing in the chain carries. */
  unmatched: string[];
  /** The finalizers that it does carry. */
  carried: string[];
}

interface ReleaseRequest {
  object: KubeObject;
  finalizer: string;
  reason: string;
  /** Why the flags do not cover it. */
  denial?: string;
  /** Why they do not cover it yet. */
  delay?: string;
  isFree?: boolean;
}

/** Sorts every finalizer that the user may mean into released, released later, and left alone. */
export function planReleases(
  graph: Graph,
  situation: Pick<Situation, 'targets' | 'diagnoses' | 'options'>,
): FinalizerReleases {
  const { diagnoses, options } = situation;
  const chain = options.finalizers.length > 0 ? chainOf(graph, situation.targets) : [];
  const carried = chain.flatMap((object) =>
    everyFinalizerOf(graph, object).map((finalizer) => ({ object, finalizer })),
  );
  const named = carried
    .filter(({ finalizer }) => options.finalizers.includes(finalizer))
    .map((entry): ReleaseRequest => ({ ...entry, reason: 'named with --finalizer' }));
  // What is only a hunch from one target may be another target itself.
  const surestFirst = diagnoses.toSorted((a, b) => Number(a.isHunch ?? false) - Number(b.isHunch ?? false));
  const requests = uniqueBy([...named, ...surestFirst.flatMap((diagnosis) => requestsOf(diagnosis, options))], keyOf);
  if (requests.some(({ denial, isFree }) => !denial && !isFree) && options.force) lookFurther(graph);
  const refused = new Set(
    diagnoses
      .filter(({ cause, advice }) => cause === 'webhook-blocking' && !advice.some(({ repair }) => repair))
      .flatMap(({ objects, finalizer = '' }) => objects.map((object) => keyOf({ object, finalizer }))),
  );

  const releases: FinalizerReleases = {
    ready: [],
    postponed: [],
    spared: [],
    unmatched: options.finalizers.filter((name) => !named.some(({ finalizer }) => finalizer === name)),
    carried: [...new Set(carried.map(({ finalizer }) => finalizer))],
  };
  for (const request of requests) {
    const { object, finalizer } = request;
    const denial =
      request.denial ??
      (finalizersOf(object).includes(finalizer) ? undefined : 'unmoor never finalizes a namespace') ??
      (refused.has(keyOf(request)) ? 'admission would refuse or undo the release' : undefined);
    if (denial) {
      releases.spared.push({ action: 'release', object, reason: `${finalizer} stays: ${denial}` });
      continue;
    }
    const obstacle = obstacleTo(graph, object) ?? request.delay;
    const leaks = request.isFree ? [] : leaksNaming(graph, request);
    for (const subject of located(graph, object)) {
      const step: ReleaseStep = { action: 'release', ...subject, finalizer, reason: obstacle ?? request.reason, leaks };
      releases[obstacle ? 'postponed' : 'ready'].push(step);
    }
  }
  return releases;
}

/** A diagnosis reads only near its target. Before a cleanup is skipped, a stuck child anywhere has to come into view. */
function lookFurther(graph: Graph): void {
  for (const kind of graph.kinds.stored.filter(({ group }) => !isBuiltInGroup(group)))
    graph.ask({ op: 'list', kind: kindKey(kind), whole: false });
}

export function keyOf({ object, finalizer }: Pick<ReleaseRequest, 'object' | 'finalizer'>): string {
  return `${object.metadata.uid} ${finalizer}`;
}

function requestsOf(diagnosis: Diagnosis, { force }: ReleaseOptions): ReleaseRequest[] {
  const { cause, objects, withheld } = diagnosis;
  const release = withheld?.release ?? releaseIn(diagnosis);
  if (!release) return [];
  const { finalizer, proven, loss } = release;
  const onEach = (request: Omit<ReleaseRequest, 'object' | 'finalizer'>): ReleaseRequest[] =>
    objects.map((object) => ({ object, finalizer, ...request }));
  if (proven && isHold(finalizer)) return onEach({ reason: 'its holder is gone', isFree: true });
  if (!force) return [];
  const reason = 'its controller is gone';
  if (diagnosis.isHunch) return onEach({ reason, denial: 'it is only a guess that the target waits for it' });
  if (withheld && !(withheld.isForceable && isForceable(cause, release)))
    return onEach({ reason, denial: 'what it waits for has to be cleared first' });
  if (isForceable(cause, release)) return onEach({ reason, delay: withheld && 'only once what it waits for is gone' });
  const objection = loss === 'data' ? 'releasing it may destroy data' : 'nothing proves that its controller is gone';
  return onEach({ reason, denial: `${objection}, so it takes --finalizer ${finalizer}` });
}

/** A plan shows like steps as one, so an object with no identifier to list would not be named at all. */
function leaksNaming(graph: Graph, { object, finalizer }: ReleaseRequest): string[] {
  const leaks = leaksOf(graph, object, finalizer);
  return leaks.length === 1 ? [...leaks, `${describeObject(object)}: no external identifier was found`] : leaks;
}

function everyFinalizerOf(graph: Graph, object: KubeObject): string[] {
  const inSpec = isKind(object, builtin.namespace) ? stringsAt(graph.whole(object), 'spec.finalizers') : [];
  return [...finalizersOf(object), ...inSpec];
}

/** No flag overrides these. A container that goes before its content leaves that content in etcd, out of reach. */
function obstacleTo(graph: Graph, object: KubeObject): string | undefined {
  const isEmpty = ({ objects, trust }: Listing): boolean => objects.length === 0 && trust === 'certain';
  if (!isTerminating(object)) return 'only once its deletion has begun';
  if (isKind(object, builtin.crd) && !isEmpty(instancesOf(graph, object)))
    return 'only once the CRD is known to have no instances';
  if (!isKind(object, builtin.namespace)) return undefined;
  const isInFullView = graph.kinds.discovery.unavailable.length === 0;
  return isInFullView && isEmpty(everything(graph, object.metadata.name))
    ? undefined
    : 'only once the namespace is known to be empty';
}
