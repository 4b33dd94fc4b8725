// Webhooks and APIServices go before their backends, and so do the objects that need a conversion webhook to be read.

import { instancesOf } from '../../../graph/contents.ts';
import type { Graph } from '../../../graph/graph.ts';
import { isWorkload } from '../../../graph/traits.ts';
import { backendOf, serviceAt, webhooksOf } from '../../../graph/webhooks.ts';
import { builtin } from '../../../model/builtins.ts';
import type { KubeObject } from '../../../model/object.ts';
import { describeObject, describeRef, type Ref, refOf } from '../../../model/ref.ts';
import type { Evidence } from '../../../model/report.ts';
import { type Dependency, type DependencyContext, dependencyOn } from '../dependency.ts';
import { membersNamed, type Scope } from '../scope.ts';

export function onBackends({ graph, scope }: DependencyContext): Dependency[] {
  if (!scope.objects.some((object) => object.kind === 'Service' || isWorkload(object))) return [];
  const isInside = ({ metadata }: KubeObject): boolean => scope.members.has(metadata.uid);
  const calls = (user: KubeObject, service: Ref | undefined, caller = user): Dependency[] => {
    if (!service) return [];
    const text = `${describeObject(caller)} sends its calls to ${describeRef(service)}`;
    const evidence: Evidence[] = [{ source: 'reference', text, object: refOf(caller) }];
    const needs = membersBehind(graph, scope, service);
    return dependencyOn(scope, needs, { type: 'backend', user, confidence: 'certain', evidence });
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
      const users = isInside(crd) ? instancesOf(graph, crd).objects : [crd];
      return users.flatMap((user) => calls(user, service, crd));
    }),
  ];
}

/** The Service if it is a member, and the workloads behind it unless one of them stays. */
function membersBehind(graph: Graph, scope: Scope, service: Ref): KubeObject[] {
  const backend = backendOf(graph, service);
  const workloads = backend.state === 'installed' ? backend.workloads : [];
  const allGo = workloads.every(({ metadata }) => scope.members.has(metadata.uid));
  return [...membersNamed(graph, scope, [service]), ...(allGo ? workloads : [])];
}
