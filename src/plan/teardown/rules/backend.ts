// Webhooks and APIServices go before their backends, and so do the objects that need a conversion webhook to be read.

import { evidenceAbout } from '../../../diagnose/evidence.ts';
import { instancesOf } from '../../../graph/contents.ts';
import type { Graph } from '../../../graph/graph.ts';
import { helmReleaseOf } from '../../../graph/identity.ts';
import { isWorkload, mayServeOthers } from '../../../graph/traits.ts';
import { backendOf, serviceAt, webhooksOf } from '../../../graph/webhooks.ts';
import { builtin, isKind } from '../../../model/builtins.ts';
import { hasResourcePolicy } from '../../../model/helm.ts';
import type { KubeObject } from '../../../model/object.ts';
import { describeRef, type Ref } from '../../../model/ref.ts';
import { type Dependency, type DependencyContext, dependencyOn } from '../dependency.ts';
import { membersNamed, type Scope } from '../scope.ts';
import { deletedPartsOf, isOfSameRelease } from './workload.ts';

export function onBackends({ graph, scope }: DependencyContext): Dependency[] {
  if (!scope.objects.some(mayBePartOfBackend)) return [];
  const isInside = ({ metadata }: KubeObject): boolean => scope.members.has(metadata.uid);
  const calls = (caller: KubeObject, service: Ref | undefined, users = [caller]): Dependency[] => {
    if (!service) return [];
    const evidence = [evidenceAbout(caller, `sends its calls to ${describeRef(service)}`, 'reference')];
    const needs = membersBehind(graph, scope, service);
    const isKnown = needs.some((need) => isStillCalled(graph, caller, need));
    return users.flatMap((user) =>
      dependencyOn(scope, needs, { type: 'backend', user, confidence: 'certain', isKnown, evidence }),
    );
  };
  const whole = { whole: true };
  return [
    ...webhooksOf(graph).webhooks.flatMap(({ configuration, definition, service }) => {
      const failsOpen = definition.failurePolicy === 'Ignore';
      return failsOpen && !isInside(configuration)
        ? []
        : calls(configuration, service).map((it) => ({ ...it, failsOpen }));
    }),
    ...graph.list(builtin.apiService, whole).objects.flatMap((api) => calls(api, serviceAt(api, 'spec.service'))),
    ...graph.list(builtin.crd, whole).objects.flatMap((crd) => {
      const service = serviceAt(crd, 'spec.conversion.webhook.clientConfig.service');
      if (!service) return [];
      // An empty kind is listed without any conversion, so a CRD that is a member can outlast the webhook.
      return calls(crd, service, isInside(crd) ? instancesOf(graph, crd).objects : [crd]);
    }),
  ];
}

/** What a workload mounts is worth the reads only if it came with a release, and so may be going with the rest of that. */
function mayBePartOfBackend(object: KubeObject): boolean {
  if (isKind(object, builtin.configMap, builtin.secret)) return helmReleaseOf(object) !== undefined;
  return isKind(object, builtin.service) || isWorkload(object) || mayServeOthers(object);
}

/** An empty kind needs no conversion. And an uninstall may remove a Service a moment before the webhook that calls it. */
function isStillCalled(graph: Graph, caller: KubeObject, need: KubeObject): boolean {
  if (isKind(caller, builtin.crd)) return instancesOf(graph, caller).objects.length > 0;
  return !isOfSameRelease(caller, need) || hasResourcePolicy(caller);
}

/** The Service if it is a member, and what the workloads behind it lose, unless one of them stays whole. */
function membersBehind(graph: Graph, scope: Scope, service: Ref): KubeObject[] {
  const backend = backendOf(graph, service);
  const workloads = backend.state === 'installed' ? backend.workloads : [];
  const parts = workloads.map((workload) => deletedPartsOf(graph, scope, workload));
  return [...membersNamed(graph, scope, [service]), ...(parts.every(({ length }) => length > 0) ? parts.flat() : [])];
}
