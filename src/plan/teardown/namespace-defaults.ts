import type { Graph } from '../../graph/graph.ts';
import { isInEveryNamespace } from '../../graph/traits.ts';
import { builtin } from '../../model/builtins.ts';
import { recordsAt, stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { groupKindOf } from '../../model/ref.ts';

/** Part of a namespace itself, which only the namespace's own deletion should remove. */
export function isNamespaceDefault(graph: Graph, object: KubeObject): boolean {
  const { namespace, name } = object.metadata;
  const bindingsOfPeople = (): KubeObject[] =>
    graph
      .list(builtin.roleBinding, { namespace, whole: true })
      .objects.filter((binding) => recordsAt(binding, 'subjects').some(({ kind }) => kind !== 'ServiceAccount'));
  // Kubernetes puts these back.
  if (isInEveryNamespace(object)) return true;
  switch (groupKindOf(object)) {
    // A namespace's administrator may not delete these.
    case 'ResourceQuota':
    case 'LimitRange':
      return true;
    // These may be what lets the user finish the teardown.
    case 'RoleBinding.rbac.authorization.k8s.io':
      return bindingsOfPeople().some(({ metadata }) => metadata.name === name);
    case 'Role.rbac.authorization.k8s.io':
      return bindingsOfPeople().some((binding) => stringAt(binding, 'roleRef.name') === name);
    default:
      return false;
  }
}
