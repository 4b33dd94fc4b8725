// Which kinds belong together, going by the domains of groups, finalizers and labels.

import type { KubeObject } from '../model/object.ts';
import { groupOf } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import type { Graph } from './graph.ts';

/** Many projects have their names under these. */
const SHARED_DOMAIN = /(^|\.)((x-)?k8s|kubernetes|github)\.(io|com|aws)$/;
/** A cloud provider has hundreds of kinds, of which only those of one group have to do with each other. */
const MOST_KINDS = 40;

/** `cattle.io`, of `fleet.cattle.io/bundle-name`. */
export function projectOf(name: string): string {
  const [domain = ''] = name.split('/');
  return domain
    .split('.')
    .slice(SHARED_DOMAIN.test(domain) ? -3 : -2)
    .join('.');
}

/** The custom kinds of the project that an object, or its finalizer, comes from. */
export function kindsBeside(graph: Graph, object: KubeObject, finalizer: string): Resource[] {
  const own = groupOf(object.apiVersion);
  const projects = [projectOf(finalizer), ...(isBuiltInGroup(own) ? [] : [projectOf(own)])];
  return graph.memo(kindsBeside, `${own} ${projects}`, () => {
    const all = graph.kinds.stored.filter(({ group }) => !isBuiltInGroup(group) && projects.includes(projectOf(group)));
    return all.length > MOST_KINDS ? all.filter(({ group }) => group === own) : all;
  });
}
