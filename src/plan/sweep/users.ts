import { everything } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { dependentsOf } from '../../graph/owners.ts';
import { type ReferrerIndex, referrerIndex } from '../../graph/referrers.ts';
import { relativesIn } from '../../impact/relatives.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { getOrCreate } from '../../model/collections.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import { type Resource, resourceName } from '../../model/resource.ts';
import { isBuiltInGroup, kindKey } from '../../snapshot/kinds.ts';

/** Who would miss an object. */
export interface Users {
  /** Those being deleted count too: their cleanup may need it. */
  referrersOf(object: KubeObject): KubeObject[];
  /** Those that are not already being deleted. */
  dependentsOf(object: KubeObject): KubeObject[];
  /** What a controller would delete after it, with no owner reference: its Endpoints, its tokens, what its cleanup removes. */
  followersOf(object: KubeObject): KubeObject[];
  /** The resources beside it that could not be read, and so may hold more of either. */
  unreadBeside(object: KubeObject): string[];
}

/** Kubernetes' own kinds that neither refer to anything nor have owners worth the name, and that few may read. */
const BYSTANDERS = ['csistoragecapacities.storage.k8s.io', 'podtemplates', 'leases.coordination.k8s.io'];

/** Undefined until the graph has the answers. `scope` is the namespace being swept, if it is only one. */
export function usersIn(graph: Graph, scope: string | undefined): Users | undefined {
  // A CRD is large, and refers only to the Service of its conversion webhook.
  const kinds = graph.kinds.stored.filter((resource) => kindKey(resource) !== kindKey(builtin.crd));
  const namespaced = kinds.filter((resource) => resource.namespaced);
  const wide = referrerIndex(graph, undefined, scope ? kinds.filter(reachesFar) : kinds);
  if (scope) referrerIndex(graph, scope, namespaced);
  if (graph.wanted.size > 0) return undefined;

  // What cannot be read across the cluster, such as a kind whose conversion fails, can often be read in one namespace.
  const isWideEnough = !scope && wide.trust !== undefined;
  const locals = new Map<string, ReferrerIndex>();
  const local = (namespace: string): ReferrerIndex =>
    getOrCreate(locals, namespace, () => referrerIndex(graph, namespace, namespaced));
  const definitions = (): ReferrerIndex => referrerIndex(graph, undefined, [builtin.crd]);
  const relatives = relativesIn(graph);
  const unread = new Map<string | undefined, string[]>();

  return {
    referrersOf(object: KubeObject): KubeObject[] {
      const { namespace } = object.metadata;
      const ref = refOf(object);
      const found = isWideEnough || !namespace ? wide.of(ref) : [...wide.of(ref), ...local(namespace).of(ref)];
      const all = isKind(object, builtin.service) ? [...found, ...definitions().of(ref)] : found;
      return all.length > 0 ? [...new Set(all.map((referrer) => referrer.object))] : [];
    },
    dependentsOf({ metadata }: KubeObject): KubeObject[] {
      const { objects } = dependentsOf(graph, { metadata: { uid: metadata.uid, namespace: scope } });
      return objects.filter((dependent) => !isTerminating(dependent));
    },
    followersOf(object: KubeObject): KubeObject[] {
      if (!object.metadata.finalizers && !isKind(object, builtin.service, builtin.serviceAccount)) return [];
      return relatives
        .childrenOf(object)
        .flatMap((it) => (it.tie === 'owner' || isTerminating(it.object) ? [] : it.object));
    },
    unreadBeside({ metadata: { namespace } }: KubeObject): string[] {
      const isUnread = (resource: Resource): boolean =>
        !graph.list(resource, { namespace }).trust || !referrerIndex(graph, namespace, [resource]).trust;
      if (isWideEnough && everything(graph).trust) return [];
      return getOrCreate(unread, namespace, () =>
        (namespace ? namespaced : kinds)
          .filter((resource) => !BYSTANDERS.includes(resourceName(resource)) && isUnread(resource))
          .map(resourceName),
      );
    },
  };
}

/** Kubernetes' own kinds refer within their namespace, but for a binding's subjects. Custom and cluster-scoped kinds may refer into any. */
export function reachesFar(resource: Resource): boolean {
  return !resource.namespaced || !isBuiltInGroup(resource.group) || kindKey(resource) === kindKey(builtin.roleBinding);
}
