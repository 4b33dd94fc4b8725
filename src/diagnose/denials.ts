// The API server's words when it turns a ServiceAccount away, and whether they still hold.
import type { Graph } from '../graph/graph.ts';
import { accountsOf, allows, type Permission, roleBoundBy, usersOf } from '../graph/rbac.ts';
import { builtin } from '../model/builtins.ts';
import { recordsAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { hasSameName, type Ref, refTo } from '../model/ref.ts';

/** Its resource has the subresource too: `trees/status`. */
export interface Denial extends Permission {
  account: Ref;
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
    const role = roleBoundBy(graph, binding);
    if (role && recordsAt(role, 'rules').some((rule) => allows(rule, denial))) return [binding, role];
  }
  return undefined;
}

function bindsAccount(binding: KubeObject, { namespace, name }: Ref): boolean {
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'];
  return (
    accountsOf(binding).some((account) => hasSameName(account, { namespace, name })) ||
    usersOf(binding).some((user) => user.kind === 'Group' && groups.includes(user.name))
  );
}
