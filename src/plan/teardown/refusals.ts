// Why a teardown cannot be carried through, found before its first write.

import { targetArgs } from '../../diagnose/advice.ts';
import { caseOf } from '../../diagnose/case.ts';
import { type Diagnosis, isVerdict, unchained, type Verdict } from '../../diagnose/diagnosis.ts';
import { absentController } from '../../diagnose/finalizer.ts';
import { merge } from '../../diagnose/merge.ts';
import { apisUnavailable } from '../../diagnose/rules/api-unavailable.ts';
import { conversionsFailing } from '../../diagnose/rules/conversion-failing.ts';
import { kindDefinedBy } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { cleanupsOf, isContainer, mayServeOthers } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { hasCondition } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { groupKindOf, groupOf, refOf, versionOf } from '../../model/ref.ts';
import { type Resource, resourceName } from '../../model/resource.ts';
import type { ReleaseStep } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { keyOf } from '../repair/finalizers.ts';
import { isForbidden, type Tolerance } from './narrow-rights.ts';
import type { Scope } from './scope.ts';

/** Members whose finalizer has no working controller. */
export function withoutController(graph: Graph, scope: Scope): Verdict[] {
  const cleanups = scope.objects.flatMap((object) =>
    cleanupsOf(graph, object).map((finalizer) => ({ object, finalizer })),
  );
  // Objects that are alike share a controller, so one of them answers for all.
  const cohorts = groupBy(cleanups, ({ object, finalizer }) =>
    [groupKindOf(object), object.metadata.namespace, isTerminating(object), finalizer].join(' '),
  );
  return [...cohorts.values()].flatMap(([{ object, finalizer }, ...others]) =>
    absentController(caseOf(graph, object), finalizer)
      .filter(isVerdict)
      .filter(({ confidence }) => confidence !== 'possible')
      .map((verdict): Verdict => ({ ...verdict, objects: [object, ...others.map((other) => other.object)] })),
  );
}

/** Those of them that no release is planned for. One that is stuck already also gets its own diagnosis. */
export function unserved(graph: Graph, scope: Scope, releases: readonly ReleaseStep[]): Diagnosis[] {
  const released = new Set(releases.map(keyOf));
  const verdicts = withoutController(graph, scope).filter(
    ({ objects, finalizer = '' }) => !objects.every((object) => released.has(keyOf({ object, finalizer }))),
  );
  const advice = [
    { summary: 'Bring the controller back, then run this again: it will do the cleanup.' },
    { summary: 'If it is proven gone for good, --release-if-gone releases what `fix --force` would.' },
    { summary: 'Or pass --abandon to delete them all the same. The run then stalls, and says how to release them.' },
  ];
  const refusals = verdicts.map((verdict): Verdict => ({ ...verdict, cause: 'would-strand', advice }));
  return [refusals, verdicts.filter(({ objects }) => isTerminating(objects[0]))].flatMap(merged);
}

/** What cannot be listed cannot be journalled, ordered, or seen to be gone. */
export function unreadable(graph: Graph, unread: Scope['unread'], allowGaps: boolean): Diagnosis[] {
  return merged(
    unread.flatMap(({ holder, resources }): Verdict[] => {
      const { name, namespace } = holder.metadata;
      const home = isKind(holder, builtin.namespace) ? name : namespace;
      const unconvertible = isContainer(holder) ? conversionsFailing(graph, resources, home, holder) : [];
      if (unconvertible.length > 0 || allowGaps) return unconvertible;
      return [notKnown(graph, holder, resources.map(resourceName))];
    }),
  );
}

/** Kinds that discovery does not show, although the server removes their objects with a namespace or CRD. */
export function undiscovered(graph: Graph, scope: Scope): Diagnosis[] {
  const hiddenIn = (holder: KubeObject): string[] => {
    if (isKind(holder, builtin.crd)) {
      if (isTerminating(holder) || kindDefinedBy(graph, holder)) return [];
      const whole = graph.whole(holder);
      return !whole || hasCondition(whole, 'Established') ? [holder.metadata.name] : [];
    }
    // One that is known to be down has a refusal of its own.
    const down = apisUnavailable(graph).map(({ culprit }) => culprit?.name);
    return graph.kinds.discovery.unavailable
      .map(({ apiVersion }) => apiVersion)
      .filter((apiVersion) => !down.includes(`${versionOf(apiVersion)}.${groupOf(apiVersion)}`));
  };
  const containers = scope.objects.filter(isContainer);
  return merged(
    containers.flatMap((holder) => {
      const hidden = hiddenIn(holder);
      const text = 'discovery does not show it: its API does not answer, or its CRD serves no version';
      return hidden.length > 0 ? [{ ...notKnown(graph, holder, hidden), evidence: [{ source: 'object', text }] }] : [];
    }),
  );
}

function notKnown(graph: Graph, holder: KubeObject, unread: readonly string[]): Verdict {
  const kinds = listed(unread);
  return {
    cause: 'would-strand',
    confidence: 'possible',
    detail: kinds,
    summarise: (what) => `What goes with ${what} is not known, because ${kinds} cannot be read`,
    objects: [holder],
    evidence: [],
    advice: [
      { summary: 'Find out why they cannot be read.', argv: ['unmoor', 'why', ...targetArgs(graph, refOf(holder))] },
      {
        summary: 'Or pass --allow-gaps to leave those kinds to Kubernetes.',
        leaks: ['objects of those kinds go in no order, are not in the journal, and may be stranded'],
      },
    ],
  };
}

/** An object that cannot be listed may have a finalizer that a member serves. */
export function unchecked(
  graph: Graph,
  scope: Scope,
  kinds: readonly Resource[],
  { isAsKubectl }: Tolerance,
): Diagnosis[] {
  const [first, ...others] = scope.objects.filter(mayServeOthers);
  const unread = first ? kinds.filter((resource) => !graph.list(resource).trust) : [];
  const resources = unread.filter((resource) => !(isForbidden(graph, resource) && isAsKubectl()));
  if (!first || resources.length === 0) return [];
  const names = listed(resources.map(resourceName));
  return merged([
    {
      cause: 'would-strand',
      confidence: 'possible',
      summarise: (what) => `What needs ${what} is not known, because ${names} cannot be read across the cluster`,
      objects: [first, ...others],
      evidence: [],
      advice: [
        {
          summary: 'Pass --allow-gaps if no controller or webhook that others need is among what is deleted.',
          leaks: ['objects of those kinds may be left with a finalizer that nothing serves'],
        },
      ],
    },
  ]);
}

/** One APIService that is down holds every namespace, unless the teardown removes it first. */
export function undiscoverable(graph: Graph, scope: Scope): Diagnosis[] {
  const namespace = scope.objects.find((object) => isKind(object, builtin.namespace));
  if (!namespace) return [];
  return merged(apisUnavailable(graph, namespace).filter(({ culprit }) => !scope.members.has(culprit?.uid ?? '')));
}

export function merged(verdicts: readonly Verdict[]): Diagnosis[] {
  return merge(unchained(verdicts));
}
