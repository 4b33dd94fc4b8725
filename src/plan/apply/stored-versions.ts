import { recordsAt, stringAt } from '../../model/fields.ts';
import type { Manifest } from '../../model/object.ts';
import type { Remedy } from '../../model/report.ts';

/** The steps, in order, by which a CRD can lose a version without losing the objects that are stored in it. */
export function storedVersionRemedies(manifest: Manifest, live: Manifest, apply: string[]): Remedy[] {
  const { name = '' } = live.metadata;
  const current = storageVersionOf(live);
  const isKept = recordsAt(manifest, 'spec.versions').some((version) => version.name === current);
  const target = isKept ? current : storageVersionOf(manifest);
  const switchStorage = `First apply a CRD that still has ${current}, with ${target} as its storage version and conversion between the two`;
  const patch = JSON.stringify({ status: { storedVersions: [target] } });
  return [
    ...(isKept ? [] : [{ summary: switchStorage }]),
    {
      summary: `Migrate the stored objects: any write to an object stores it as ${target}`,
      argv: ['kubectl', 'annotate', name, '--all', '--all-namespaces', '--overwrite', `migrated-to=${target}`],
    },
    {
      summary:
        'Only when every object has been written, prune status.storedVersions. One that was missed would become unreadable',
      argv: ['kubectl', 'patch', `crd/${name}`, '--subresource=status', '--type=merge', '-p', patch],
    },
    { summary: 'Then apply again', argv: apply },
  ];
}

function storageVersionOf(crd: Manifest): string | undefined {
  return stringAt(
    recordsAt(crd, 'spec.versions').find(({ storage }) => storage),
    'name',
  );
}
