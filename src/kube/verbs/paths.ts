import { UsageError } from '../../model/errors.ts';
import { isImpossibleName } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import type { Name } from '../api.ts';

export function versionPath({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  const last = segment(version, 'API version');
  return group ? `/apis/${segment(group, 'API group')}/${last}` : `/api/${last}`;
}

/** Without a namespace, the objects of every namespace. */
export function collectionPath(resource: Resource, namespace?: string): string {
  const scope = resource.namespaced && namespace !== undefined ? `/namespaces/${segment(namespace, 'namespace')}` : '';
  return `${versionPath(resource)}${scope}/${segment(resource.plural, 'resource')}`;
}

export function objectPath(resource: Resource, { namespace, name }: Partial<Name>, subresource?: string): string {
  if (resource.namespaced && !namespace) throw new UsageError(`${resource.kind} "${name}" needs a namespace`);
  const path = `${collectionPath(resource, namespace)}/${segment(name, `${resource.kind} name`)}`;
  return subresource === undefined ? path : `${path}/${segment(subresource, 'subresource')}`;
}

/** An empty name would address the whole collection, and the server resolves dots and even escaped slashes. */
function segment(text: string | undefined, what: string): string {
  if (!text || isImpossibleName(text)) {
    throw new UsageError(`"${text ?? ''}" is not a valid ${what}`);
  }
  return encodeURIComponent(text);
}
