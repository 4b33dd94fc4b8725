// The API server's words when it turns a ServiceAccount away, and whether they still hold.
import { refTo } from '../graph/contents.ts';
import type { Graph } from '../graph/graph.ts';
import { accountsOf, usersOf } from '../graph/rbac.ts';
import { builtin } from '../model/builtins.ts';
import { recordsAt, stringAt, stringsAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';

export interface Denial {
  account: Ref;
  verb: string;
  /** With its subresource: `trees/status`. */
  resource: string;
  group?: string;
  namespace?: string;
}

const FORBIDDEN =
  /User "system:serviceaccount:([^:"]+):([^:"]+)" cannot (\w+) resource "([^"]+)"(?: in API group "([^"]*)")?(?: in the namespace "([^"]+)")?/;
const UNAUTHORIZED = /(^|: )Unauthorized$|asked for the client to provide credentials/;

export function denialOf(text: string): Denial | undefined {
  const [, home, name = '', verb = '', resource = '', group, namespace] =
    FORBIDDEN.exec(text.replaceAll('\\', '')) ?? [];
  return home ? { account: refTo(builtin.serviceAccount, name, home), verb, resource, group, namespace } : undefined;
}

/** A token was rejected. Other servers than Kubernetes' use the same word. */
export function isUnauthorized(text: string): boolean {
  return UNAUTHORIZED.test(text);
}

export function isDenial(text: string): boolean {
  return /is forbidden: User \\*"system:serviceaccount:/.test(text) || isUnauthorized(text);
}

/** A binding and its role that allow, as they are now, what was denied. RBAC has no rules that deny, so that is proof. */
export function grantOf(graph: Graph, denial: Denial): [binding: KubeObject, role: KubeObject] | undefined {
  const { namespace } = denial;
  const bindings = [
    ...graph.list(builtin.clusterRoleBinding, { whole: true }).objects,
    ...(namespace ? graph.list(builtin.roleBinding, { namespace, whole: true }).objects : []),
  ];
  for (const binding of bindings.filter((each) => bindsAccount(each, denial.account))) {
    const kind = stringAt(binding, 'roleRef.kind') === 'Role' ? builtin.role : builtin.clusterRole;
    const role = graph.find(refTo(kind, stringAt(binding, 'roleRef.name') ?? '', namespace), { whole: true });
    if (role.state === 'present' && allows(role.object, denial)) return [binding, role.object];
  }
  return undefined;
}

function bindsAccount(binding: KubeObject, { namespace, name }: Ref): boolean {
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'];
  return (
    accountsOf(binding).some((account) => account.namespace === namespace && account.name === name) ||
    usersOf(binding).some((user) => user.kind === 'Group' && groups.includes(user.name))
  );
}

function allows(role: KubeObject, { verb, resource, group }: Denial): boolean {
  return recordsAt(role, 'rules').some((rule) => {
    const has = (field: string, wanted: string | undefined): boolean =>
      stringsAt(rule, field).some((value) => value === '*' || value === (wanted ?? value));
    const isForAll = stringsAt(rule, 'resourceNames').length === 0;
    return isForAll && has('verbs', verb) && has('apiGroups', group) && has('resources', resource);
  });
}
