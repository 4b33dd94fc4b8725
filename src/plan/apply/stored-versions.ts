// How a CRD loses a version without harm to the objects that were written in it.

import { recordsAt, stringAt, stringsAt, valuesAt } from '../../model/fields.ts';
import type { Manifest } from '../../model/object.ts';
import type { Remedy } from '../../model/report.ts';

/** The stored versions that the manifest lacks. */
export function droppedVersions(manifest: Manifest, live: Manifest): string[] {
  const kept = valuesAt(manifest, 'spec.versions.name');
  return stringsAt(live, 'status.storedVersions').filter((version) => !kept.includes(version));
}

/** Steps, to be taken in this order. */
export function storedVersionRemedies(manifest: Manifest, live: Manifest, apply: string[]): Remedy[] {
  const { name = '' } = live.metadata;
  const current = storageVersionOf(live);
  const isKept = recordsAt(manifest, 'spec.versions').some((version) => version.name === current);
  const target = isKept ? current : storageVersionOf(manifest);
  const switchStorage = `First apply a CRD that still has ${current}, with ${target} as its storage version and conversion between the two`;
  const patch = JSON.stringify({ status: { storedVersions: [target] } });
  const steps: Remedy[] = [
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
    { summary: 'Apply again', argv: apply },
    managedFieldsRemedy(name),
  ];
  return steps.map((step, index) => (index > 0 ? { ...step, follows: true } : step));
}

/** A write does not change the version under which other managers' fields are recorded. */
export function managedFieldsRemedy(crd: string): Remedy {
  return {
    summary: 'Take the old version out of managedFields, where it makes every server-side apply of the object fail',
    argv: ['unmoor', 'fix', `crd/${crd}`],
  };
}

function storageVersionOf(crd: Manifest): string | undefined {
  return stringAt(
    recordsAt(crd, 'spec.versions').find(({ storage }) => storage),
    'name',
  );
}
