import { builtin, isKind } from '../model/builtins.ts';
import { stringAt, valueAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf, type Ref, refOf, refTo } from '../model/ref.ts';
import { parameterReferencesIn } from '../model/reference-fields.ts';
import type { Graph } from './graph.ts';
import { matchesSelector } from './selectors.ts';

/** What a class gives its driver. A name with no namespace means any that has been read. */
export function classParametersOf(graph: Graph, object: KubeObject): Ref[] {
  return parameterReferencesIn(object).flatMap(({ kind, namespace, name }) => {
    if (namespace) return [{ apiVersion: 'v1', kind, namespace, name }];
    return graph.snapshot.entries(kind).flatMap((it) => (it.object.metadata.name === name ? refOf(it.object) : []));
  });
}

/**
 * What the binding of an admission policy gives it as parameters. Only the policy says of which kind they are. With a
 * selector, or with no namespace, which means that of each request, they are sought among the objects that have been read.
 */
export function parametersOf(graph: Graph, binding: KubeObject): Ref[] {
  if (!isKind(binding, builtin.admissionPolicyBinding, builtin.mutatingPolicyBinding)) return [];
  const [name, namespace] = ['name', 'namespace'].map((key) => stringAt(binding, `spec.paramRef.${key}`));
  const selector = valueAt(binding, 'spec.paramRef.selector');
  if (!name && !selector) return [];
  const policyKind = isKind(binding, builtin.admissionPolicyBinding) ? builtin.admissionPolicy : builtin.mutatingPolicy;
  const policy = graph.get(refTo(policyKind, stringAt(binding, 'spec.policyName') ?? ''), { whole: true });
  const [apiVersion, kind] = ['apiVersion', 'kind'].map((key) => stringAt(policy, `spec.paramKind.${key}`));
  const resource = kind ? graph.resourceOf({ apiVersion, kind }) : undefined;
  if (!resource || !kind) return [];
  if (name && (namespace || !resource.namespaced)) return [refTo(resource, name, namespace)];
  return graph.snapshot
    .entries(groupKindOf({ apiVersion, kind }), namespace)
    .filter(({ object: { metadata } }) => (name ? metadata.name === name : matchesSelector(metadata.labels, selector)))
    .map(({ object }) => refOf(object));
}
