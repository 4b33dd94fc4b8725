import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { evidenceAbout } from '../../diagnose/evidence.ts';
import type { Graph } from '../../graph/graph.ts';
import { isContainer } from '../../graph/traits.ts';
import type { Removal } from '../../impact/cascade.ts';
import { reachableFrom } from '../../model/collections.ts';
import { isTerminating, type KubeObject, ownersOf, uidOf } from '../../model/object.ts';
import { describeKinds } from '../../model/ref.ts';
import type { Spared } from '../../model/step.ts';
import { admissionOf } from './admission.ts';
import { type ExtentRequest, extentOf } from './extent.ts';
import { inManner, orphanedBy } from './manner.ts';
import { toleranceOf } from './narrow-rights.ts';
import { wouldStrand } from './objections.ts';
import { orderOf } from './order.ts';
import { stillBeingPruned } from './prunes.ts';
import { merged, unchecked, undiscoverable, undiscovered, unreadable, unserved } from './refusals.ts';
import { NO_RELEASES, type Releases, releasesIn, withReleases } from './release-if-gone.ts';
import { childrenByParent, isOrphaning, type Member, type Scope } from './scope.ts';
import { type Stage, stageOf } from './stage.ts';
import { type TeardownWave, wavesOf } from './steps.ts';
import { warningsFor } from './warnings.ts';

export interface TeardownRequest extends ExtentRequest {
  /** The UIDs of those that the user named, as against those that a release or `take` brought along. */
  named?: ReadonlySet<string>;
  /** What must stay. It is asked of each reading, since a target may be marked to stay during the run. */
  kept?: (graph: Graph) => readonly Kept[];
  /** The UIDs of the members when the plan was agreed to. */
  agreed?: ReadonlySet<string>;
  allowGaps?: boolean;
  releaseIfGone?: boolean;
}

export interface Kept {
  object: KubeObject;
  reason: string;
}

export interface Teardown {
  /** Those that were asked for, and those that were taken in. */
  targets: KubeObject[];
  scope: Scope;
  /** The UIDs of the named targets, and of the children that follow from them without a container in between. */
  named: Set<string>;
  waves: TeardownWave[];
  /** What the controllers of GitOps objects among the members will delete. */
  pruned: Removal[];
  /** What those that an earlier attempt deleted have left terminating. */
  lingering: KubeObject[];
  releases: Releases;
  /** A gap could hide a loss that kubectl would not cause too. */
  mayHideLoss: boolean;
  spared: Spared[];
  /** With any of these, the waves must not be run. */
  refusals: Diagnosis[];
  warnings: string[];
  /** What a plain `kubectl delete` would leave stuck. */
  predictions: string[];
}

const CHOICES = [
  { summary: 'Pass --with-dependents to delete these too, first. Look at that plan with --dry-run.' },
  { summary: 'Or pass --abandon to go on without them.' },
];

/** Plans the removal of the targets, and of all that goes with them, in an order in which nothing gets stuck. */
export function planTeardown(graph: Graph, request: TeardownRequest): Teardown {
  const { outside = 'refuse', agreed, allowGaps = false } = request;
  const kept = request.kept?.(graph) ?? [];
  const staying = new Set(kept.flatMap(({ object }) => (isTerminating(object) ? [] : object.metadata.uid)));
  const going = request.targets.filter(({ metadata }) => !staying.has(metadata.uid));
  const { targets, scope, surroundings, dependencies, broken, ordered, unordered, pruned, reach } = extentOf(graph, {
    ...request,
    targets: going,
    orphaning: orphanedBy(request),
  });
  const { obstacles, refusals: denials } = admissionOf(graph, scope);
  const records = new Set(request.records?.map(uidOf));
  const stage = ({ object }: Member): Stage => {
    const { uid } = object.metadata;
    return obstacles.has(uid) ? 'obstacle' : records.has(uid) ? 'record' : stageOf(graph, object);
  };
  const isNewcomer = ({ object }: Member): boolean => agreed !== undefined && !agreed.has(object.metadata.uid);
  const order = orderOf(graph, scope, dependencies, stage);
  const { waves, warnings } = inManner(
    graph,
    scope,
    wavesOf(graph, scope, order, { stageOf: stage, isNewcomer }),
    request,
  );
  const releases = request.releaseIfGone ? releasesIn(graph, scope) : NO_RELEASES;
  const tolerance = toleranceOf(graph, scope, [...going, ...(request.records ?? [])], agreed);
  const stranded = wouldStrand(broken, CHOICES);
  const inWords = (diagnosis: Diagnosis): string => diagnosis.summarise(describeKinds(diagnosis.objects));
  const risks = wouldStrand(ordered, []).map(inWords);

  return {
    targets,
    scope,
    named: namedIn(scope, request.named),
    waves: withReleases(waves, scope, releases),
    pruned,
    lingering: request.wait === false ? [] : stillBeingPruned(graph, scope, request),
    releases,
    mayHideLoss: tolerance.unread.length > 0,
    spared: [...scope.spared.map((object) => ({ object, reason: whySpared(graph, scope, object) })), ...kept].map(
      (entry) => ({ ...entry, action: 'delete' }),
    ),
    refusals: [
      ...keptIn(scope, kept),
      ...undiscoverable(graph, scope),
      ...unreadable(graph, tolerance.unread, allowGaps),
      ...(allowGaps ? [] : undiscovered(graph, scope)),
      ...(allowGaps || outside === 'abandon' || tolerance.unread.length > 0
        ? []
        : unchecked(graph, scope, surroundings.everywhere, tolerance)),
      ...merged(denials),
      ...(outside === 'abandon'
        ? []
        : [...stranded, ...unserved(graph, reach, [...releases.ready, ...releases.postponed])]),
    ],
    warnings: [
      ...warnings,
      ...tolerance.warnings,
      ...warningsFor(graph, scope, order.gaveWay),
      ...wouldStrand(unordered, []).map((it) => `A prune takes both, in an order that is not ours. ${inWords(it)}.`),
      ...(outside === 'abandon' ? stranded.map((diagnosis) => `Abandoned. ${inWords(diagnosis)}.`) : []),
    ],
    predictions: risks.length > 0 ? [`A plain kubectl delete could get stuck here. ${risks.join('. ')}.`] : [],
  };
}

function namedIn({ members }: Scope, named: ReadonlySet<string> = new Set()): Set<string> {
  // A target that is terminating already goes whether or not we were to delete it.
  const isNamed = ({ object, role }: Member): boolean =>
    (named.has(object.metadata.uid) || (role === 'target' && isTerminating(object))) && !isContainer(object);
  // A child with no parent left is that of a target which has gone.
  const roots = [...members.values()].filter(
    (member) => isNamed(member) || (named.size > 0 && member.role === 'child' && member.parents.length === 0),
  );
  const byParent = childrenByParent(members);
  const family = reachableFrom(roots, (member) => byParent.get(member)?.filter((it) => !isContainer(it.object)) ?? []);
  return new Set([...family].map(({ object }) => object.metadata.uid));
}

function whySpared(graph: Graph, { going, orphaning }: Scope, object: KubeObject): string {
  if (ownersOf(object).some(({ uid }) => orphaning?.has(uid))) return 'kept by --cascade=orphan';
  const isOrphaned = ownersOf(object).some((owner) => going.has(owner.uid) && isOrphaning(graph, owner));
  return isOrphaned ? 'its owner has the finalizer orphan' : 'another owner keeps it alive';
}

/** A namespace, a CRD or an owner would take it along. */
function keptIn(scope: Scope, kept: readonly Kept[]): Diagnosis[] {
  const taken = kept.filter(({ object }) => scope.members.has(object.metadata.uid) && !isTerminating(object));
  return merged(
    taken.map(({ object, reason }) => ({
      cause: 'protected',
      confidence: 'certain',
      detail: reason,
      summarise: (what) => `The deletion would destroy ${what}, meant to stay (${reason})`,
      objects: [object],
      evidence: [evidenceAbout(object, `is meant to stay (${reason})`, 'object')],
      advice: [{ summary: 'Move it out of what is being deleted, or delete it first.' }],
    })),
  );
}
