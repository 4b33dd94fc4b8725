// An object with a finalizer goes while its controller still runs, with the rights and the files that it runs with.
import { isDeepStrictEqual } from 'node:util';
import { instancesOf, kindDefinedBy } from '../../../graph/contents.ts';
import { type Attribution, attribute, contendersIn, type FinalizerController } from '../../../graph/controllers.ts';
import type { Graph } from '../../../graph/graph.ts';
import { helmReleaseOf, programNames, runSameProgram } from '../../../graph/identity.ts';
import { liveOwnersOf } from '../../../graph/owners.ts';
import { cleanupsOf } from '../../../graph/traits.ts';
import { podSpecOf } from '../../../graph/workloads.ts';
import { builtin, isKind } from '../../../model/builtins.ts';
import { getOrCreate, uniqueBy } from '../../../model/collections.ts';
import { numberAt, recordsAt } from '../../../model/fields.ts';
import { type KubeObject, uidOf } from '../../../model/object.ts';
import { groupOf } from '../../../model/ref.ts';
import type { Evidence } from '../../../model/report.ts';
import { type Dependency, type DependencyContext, dependencyOn } from '../dependency.ts';
import { membersNamed, type Scope } from '../scope.ts';
import { deletedCompanionsOf } from './companions.ts';
import { deletedDefinitionsOf, deletedPartsOf, deletedSettingsOf, isOfSameRelease } from './workload.ts';

/** What a controller that serves a kind of `group` would lose, and which of that it is known to miss. */
interface Loss {
  of(controller: FinalizerController, group: string): KubeObject[];
  isFelt(part: KubeObject): boolean;
}

export function onControllers(context: DependencyContext): Dependency[] {
  const { graph, scope } = context;
  return controllersLosing(context, {
    of: (controller, group) => deletedParts(graph, scope, controller, group),
    // An owner that stays makes it again.
    isFelt: (part) => liveOwnersOf(graph, part).every(({ metadata }) => scope.members.has(metadata.uid)),
  });
}

/**
 * A plain delete of an operator's manifests takes its CRDs along, and so every object of theirs, even if the rest is
 * refused. A teardown empties a CRD first, and may then remove it. Those of its Helm release are parts of the controller.
 */
export function onDefinitions(context: DependencyContext): Dependency[] {
  const { graph, scope } = context;
  return controllersLosing(context, {
    of({ workload }, group): KubeObject[] {
      if (!workload) return [];
      const isItsOwn = (crd: KubeObject): boolean => kindDefinedBy(graph, crd)?.group === group;
      return deletedDefinitionsOf(graph, scope, workload).filter(
        (crd) => isItsOwn(crd) && !isOfSameRelease(crd, workload),
      );
    },
    isFelt: (crd) => instancesOf(graph, crd).objects.length > 0,
  });
}

/** A setting that a controller names, and that did not come with it. That is worth a warning and no more. */
export function onSettings(context: DependencyContext): Dependency[] {
  const { graph, scope } = context;
  return controllersLosing(context, {
    of({ workload }): KubeObject[] {
      if (!workload || scope.members.has(uidOf(workload))) return [];
      const isBeside = (it: KubeObject): boolean => it.metadata.namespace === workload.metadata.namespace;
      return deletedSettingsOf(graph, scope, workload, (it) => isBeside(it) && !isOfSameRelease(it, workload));
    },
    isFelt: () => false,
  });
}

function controllersLosing({ graph, scope, finalized }: DependencyContext, loss: Loss): Dependency[] {
  const parts = new Map<FinalizerController, KubeObject[]>();
  return finalized.flatMap((user) =>
    cleanupsOf(graph, user).flatMap((finalizer) => {
      const partsOf = (controller: FinalizerController): KubeObject[] =>
        getOrCreate(parts, controller, () => loss.of(controller, groupOf(user.apiVersion)));
      const attribution = attribute(graph, user, finalizer);
      // The trace of a removed controller has nothing left to lose.
      const present = contendersIn(attribution).filter(
        ({ workload, account }) => workload || graph.find(account).state !== 'absent',
      );
      const remaining = present.filter((controller) => partsOf(controller).length === 0);
      const unreplaced = mayBeTheOne(present).filter((one) => !remaining.some((other) => standsInFor(other, one)));
      const atStake = scope.members.has(user.metadata.uid) ? present : unreplaced;
      const isKnown = isProven(attribution, present, scope) && unreplaced.flatMap(partsOf).some(loss.isFelt);
      return dependencyOn(scope, atStake.flatMap(partsOf), {
        type: 'controller',
        user,
        finalizer,
        confidence: attribution.confidence,
        isKnown,
        evidence: (atStake[0]?.signals ?? []).map(({ weight: _, ...signal }): Evidence => signal),
      });
    }),
  );
}

/** It is deployed, it may remove the finalizer, and it has no rival, or none that stays. */
function isProven({ confidence }: Attribution, present: readonly FinalizerController[], scope: Scope): boolean {
  const contenders = mayBeTheOne(present);
  return contenders.every(({ workload, grants }) => {
    if (!workload || isKind(workload, builtin.pod) || grants.length === 0) return false;
    return confidence !== 'possible' || (contenders.length > 1 && scope.members.has(workload.metadata.uid));
  });
}

/** Of those that fit about as well, only a plain fact rules one out. */
function mayBeTheOne(contenders: readonly FinalizerController[]): readonly FinalizerController[] {
  const facts = [
    ({ grants }: FinalizerController): boolean => grants.length > 0,
    ({ workload }: FinalizerController): boolean => workload !== undefined,
    ({ isItself }: FinalizerController): boolean => isItself,
  ];
  return facts.reduce((left, holds) => (left.some(holds) ? left.filter(holds) : left), contenders);
}

/** It is the same controller, or a second install of it that is able to take over. */
function standsInFor(other: FinalizerController, controller: FinalizerController): boolean {
  const isAble = other.grants.length > 0 && numberAt(other.workload, 'spec.replicas') !== 0;
  const isInstallOfIt = isDeepStrictEqual(programNames(other), programNames(controller)) || succeeds(other, controller);
  return other === controller || (isAble && isInstallOfIt);
}

/** An upgrade has made it again under another name. A shard would share its account, and differ in its settings. */
function succeeds(other: FinalizerController, controller: FinalizerController): boolean {
  const [next, last] = [other.workload, controller.workload];
  if (!next || !last || !runSameProgram(other, controller)) return false;
  const settingsOf = (workload: KubeObject): unknown =>
    recordsAt(podSpecOf(workload), 'containers').map(({ args, env }) => [args, env]);
  const isRenamed = isOfSameRelease(next, last) && other.account.name !== controller.account.name;
  const isNewer = (next.metadata.creationTimestamp ?? '') > (last.metadata.creationTimestamp ?? '');
  return isNewer && (isRenamed || isDeepStrictEqual(settingsOf(next), settingsOf(last)));
}

/** The members without which the controller cannot work. */
function deletedParts(graph: Graph, scope: Scope, controller: FinalizerController, group: string): KubeObject[] {
  const { workload, account, grants } = controller;
  const isDeleted = ({ metadata }: KubeObject): boolean => scope.members.has(metadata.uid);
  const rights = grants.map(({ binding, role }) => [binding, role].filter(isDeleted));
  const definitions = workload && helmReleaseOf(workload) ? deletedDefinitionsOf(graph, scope, workload) : [];
  return uniqueBy(
    [
      ...(workload ? deletedPartsOf(graph, scope, workload, group) : membersNamed(graph, scope, [account])),
      ...(workload ? deletedCompanionsOf(graph, scope, workload) : []),
      ...(rights.every(({ length }) => length > 0) ? rights.flat() : []),
      ...definitions.filter((crd) => workload && isOfSameRelease(crd, workload)),
    ],
    uidOf,
  );
}
