// Objects that stop an install with "exists and cannot be imported".
import { everything } from '../../graph/contents.ts';
import { gitOpsManaging } from '../../graph/git-ops.ts';
import type { Graph } from '../../graph/graph.ts';
import { standingOf } from '../../graph/helm.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import { markOf } from '../../model/conventions.ts';
import {
  ADOPTED_ANNOTATION,
  hasResourcePolicy,
  hookEventsOf,
  isImportable,
  type ReleaseName,
  releaseMarkedOn,
} from '../../model/helm.ts';
import { isTerminating, type KubeObject, ownersOf, uidOf } from '../../model/object.ts';
import { describeKinds, describeObject, hasSameName, namespacedName, refOf, refTo } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { listed } from '../../model/wording.ts';
import { kindArg, targetArgs } from '../advice.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { commandOn, fixAdvice } from './stuck.ts';

/** What one release that is no longer installed has left. */
export interface Leftovers {
  of: ReleaseName;
  objects: [KubeObject, ...KubeObject[]];
}

const REFUSAL = /(\w+) \\*"([^"\\\s]+)\\*" in namespace \\*"([^"\\\s]*)\\*" exists and cannot be imported/g;

export function leftoversAmong(graph: Graph, objects: readonly KubeObject[]): Leftovers[] {
  const marked = objects.flatMap((object) => {
    const of = releaseMarkedOn(object);
    // Controllers copy annotations to what they make.
    const isOwn = ownersOf(object).length === 0 && hookEventsOf(object).length === 0 && !isTerminating(object);
    return of && isOwn && standingOf(graph, of, object) === 'gone' ? [{ of, object }] : [];
  });
  return [...groupBy(marked, ({ of }) => namespacedName(of)).values()].map(([first, ...others]) => ({
    of: first.of,
    objects: [first.object, ...others.map(({ object }) => object)],
  }));
}

/** A refused install leaves no record of what it wanted. It may want what a release of its name or namespace left. */
export function leftoversNear(graph: Graph, release: ReleaseName): Leftovers[] {
  const isNear = (object: KubeObject): boolean => {
    const { namespace, name } = releaseMarkedOn(object) ?? {};
    const home = object.metadata.namespace;
    // A chart that put an object outside its own namespace, as in kube-system, will want it there again.
    if (home && home !== release.namespace && home === namespace) return false;
    return name === release.name || namespace === release.namespace || home === release.namespace;
  };
  const objects = [...everything(graph, release.namespace).objects, ...everything(graph).objects];
  return leftoversAmong(graph, uniqueBy(objects, uidOf).filter(isNear));
}

/** For objects that the user asks about. A dump of some objects does not show that a release has no record. */
export function leftBehind(graph: Graph, objects: readonly KubeObject[]): Verdict[] {
  if (graph.snapshot.origin.source === 'dump') return [];
  // Helm's marks stay on what the chart meant to keep, and on what a GitOps tool has taken over.
  const unclaimed = objects.filter((it) => !hasResourcePolicy(it) && gitOpsManaging(graph, [it]).length === 0);
  return leftoversAmong(graph, unclaimed).flatMap((leftovers) => {
    const rest = { summary: 'See what else that release left.', argv: commandOn('why', leftovers.of) };
    return blocksInstall(graph, leftovers.of, leftovers).map((it) => ({
      ...it,
      advice: it.advice.toSpliced(1, 0, rest),
    }));
  });
}

/** The objects that Helm's own error names, in a log that the user gave, and that would still cause it. */
export function refusedInLogs(graph: Graph, release: ReleaseName): KubeObject[] {
  const named = graph.snapshot.suppliedLogs.flatMap(({ line }) =>
    [...line.matchAll(REFUSAL)].flatMap(([, kind = '', name = '', namespace]) =>
      graph.kinds.storedNamed(kind).flatMap((resource) => graph.get(refTo(resource, name, namespace)) ?? []),
    ),
  );
  return [...new Set(named)].filter((object) => !isImportable(object, release));
}

export function refusedByHelm(graph: Graph, release: ReleaseName, object: KubeObject): Verdict {
  const owner = releaseMarkedOn(object);
  const standing = owner && !hasSameName(owner, release) ? standingOf(graph, owner, object) : undefined;
  const whose = {
    alive: 'which is still installed',
    gone: 'which is no longer installed',
    unknown: 'whose records cannot be read',
  };
  const text =
    owner && standing
      ? `it has the marks of Helm release ${namespacedName(owner)}, ${whose[standing]}`
      : 'it lacks the label or annotations that make it part of a Helm release';
  const ref = refOf(object);
  const adopt = adoptAdvice(release, 'it', [`${kindArg(graph, ref)}/${namespacedName(ref)}`]);
  return {
    cause: 'release-stuck',
    confidence: 'certain',
    summarise: (what) => `${what} exists, and Helm release ${namespacedName(release)} cannot import it`,
    objects: [object],
    culprit: ref,
    evidence: [{ source: 'helm', text, object: ref }],
    advice:
      standing === 'alive' || standing === 'unknown'
        ? [{ summary: 'Two releases cannot share it. Leave it out of one chart, or give it another name there.' }]
        : [adopt, deleteAdvice(graph, object)],
  };
}

export function blocksInstall(graph: Graph, release: ReleaseName, { of, objects }: Leftovers): Verdict[] {
  const verdict = (some: KubeObject[], rest: Pick<Verdict, 'confidence' | 'summarise' | 'advice'>): Verdict[] => {
    const [first, ...others] = some;
    if (!first) return [];
    const text = `Helm release ${namespacedName(of)} is not installed, and its marks are on ${listed(some.map(describeObject), 8)}`;
    const evidence: Evidence[] = [{ source: 'helm', text, object: refOf(first) }];
    const advice = [...rest.advice, deleteAdvice(graph, first)];
    return [{ cause: 'release-stuck', objects: [first, ...others], culprit: refOf(first), evidence, ...rest, advice }];
  };
  const foreign = objects.filter((object) => !isImportable(object, release));
  const own = objects.filter((object) => isImportable(object, release) && !markOf(object, ADOPTED_ANNOTATION));
  const subject = `Helm release ${namespacedName(release)}`;
  return [
    ...verdict(foreign, {
      confidence: of.name === release.name ? 'likely' : 'possible',
      summarise: (what) =>
        `${subject} cannot import what ${namespacedName(of)} left, if its chart has that too: ${what}`,
      advice: [adoptAdvice(release, describeKinds(foreign))],
    }),
    ...verdict(own, {
      confidence: 'possible',
      summarise: (what) => `${subject} is gone, and what it left blocks an install under another name: ${what}`,
      advice: [
        {
          summary: `An install as ${release.name} in ${release.namespace} takes it over. For another release, run fix --helm-release NAME --adopt first.`,
        },
      ],
    }),
  ];
}

function adoptAdvice(release: ReleaseName, what: string, targets: string[] = []): Advice {
  return fixAdvice(release, `Give ${what} to this release.`, ['--adopt', ...targets]);
}

function deleteAdvice(graph: Graph, object: KubeObject): Advice {
  const summary = `Or delete what is not needed, starting with ${describeObject(object)}.`;
  return { summary, argv: ['unmoor', 'delete', ...targetArgs(graph, refOf(object))] };
}
