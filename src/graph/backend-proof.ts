// The proof that a missing Service will not be back: nothing is left that it could select.
import { recordsAt, stringAt, valueAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import type { Graph, Listing } from './graph.ts';
import { candidateOf, helmReleaseOf, programNames } from './identity.ts';
import { shareWord } from './names.ts';
import { runnablesIn } from './runnable.ts';
import { hasLabels } from './selectors.ts';
import { podLabelsOf } from './workloads.ts';

/** Unrelated programs live side by side in these. */
const SHARED_NAMESPACES = ['kube-system', 'default'];
/** They say what installed an object, and not what it is part of. */
const TOOL_LABEL = /(^|\/)(managed-by|heritage|version|cluster-service)$|^addonmanager\.kubernetes\.io\//;

/**
 * The workloads that could be behind a Service, those that resemble it first. `related` gives the configurations and
 * APIServices that call it, and the Service itself while it is terminating.
 */
export function possibleBackends(graph: Graph, service: Ref, related: () => KubeObject[]): Listing {
  const { namespace = '' } = service;
  const { objects, trust } = runnablesIn(graph, namespace);
  const known = objects.length > 0 ? related() : [];
  const alike = objects.filter((workload) => resembles(workload, service, known));
  const others = SHARED_NAMESPACES.includes(namespace) ? [] : objects.filter((workload) => !alike.includes(workload));
  return { objects: [...alike, ...others], trust };
}

function resembles(workload: KubeObject, service: Ref, related: readonly KubeObject[]): boolean {
  const labels = { ...workload.metadata.labels, ...podLabelsOf(workload) };
  const telling = Object.entries(labels).filter(([key]) => !TOOL_LABEL.test(key));
  const release = helmReleaseOf(workload);
  const sharesMark = (other: KubeObject): boolean => {
    const selector = valueAt(other, 'spec.selector');
    return (
      (release !== undefined && helmReleaseOf(other) === release) ||
      (selector !== undefined && hasLabels(labels, selector)) ||
      telling.some(([key, value]) => other.metadata.labels?.[key] === value)
    );
  };
  const names = [...programNames(candidateOf(workload)), ...telling.map(([, value]) => value)];
  return related.some(sharesMark) || shareWord([service.name, ...related.flatMap(namesOf)], names);
}

function namesOf(object: KubeObject): string[] {
  return [object.metadata.name, ...recordsAt(object, 'webhooks').flatMap((webhook) => stringAt(webhook, 'name') ?? [])];
}
