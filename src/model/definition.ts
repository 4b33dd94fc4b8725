import { builtin, isKind } from './builtins.ts';
import { isRecord, recordsAt, stringAt, stringsAt } from './fields.ts';
import type { Manifest } from './object.ts';
import { asServedKind, type ServedResource } from './resource.ts';

/** The kind that a whole CRD describes, whether or not a cluster serves it yet. `version` is the first that it lists. */
export function kindDescribedBy(crd: Manifest): ServedResource | undefined {
  if (!isKind(crd, builtin.crd)) return undefined;
  const [group, kind, plural] = ['group', 'names.kind', 'names.plural'].map((path) => stringAt(crd.spec, path));
  if (!group || !kind || !plural) return undefined;
  const versions = recordsAt(crd, 'spec.versions');
  const served = versions.filter((version) => version.served);
  const namespaced = stringAt(crd, 'spec.scope') !== 'Cluster';
  return {
    ...asServedKind({ group, version: stringAt(versions[0], 'name') ?? 'v1', kind, plural, namespaced }),
    versions: served.map(({ name }) => String(name)),
    shortNames: stringsAt(crd, 'spec.names.shortNames'),
    subresources: served.flatMap(({ subresources }) => (isRecord(subresources) ? Object.keys(subresources) : [])),
  };
}
