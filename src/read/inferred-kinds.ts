import { builtin } from '../model/builtins.ts';
import { uniqueBy } from '../model/collections.ts';
import { kindDescribedBy } from '../model/definition.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf, groupOf, versionOf } from '../model/ref.ts';
import { asServedKind, type ServedResource } from '../model/resource.ts';
import { pluralOf } from '../model/wording.ts';
import { kindKey } from '../snapshot/kinds.ts';

const SHORT_NAMES: Record<string, string[]> = {
  namespaces: ['ns'],
  nodes: ['no'],
  pods: ['po'],
  configmaps: ['cm'],
  services: ['svc'],
  serviceaccounts: ['sa'],
  persistentvolumeclaims: ['pvc'],
  persistentvolumes: ['pv'],
  deployments: ['deploy'],
  replicasets: ['rs'],
  statefulsets: ['sts'],
  daemonsets: ['ds'],
  cronjobs: ['cj'],
  ingresses: ['ing'],
  storageclasses: ['sc'],
  customresourcedefinitions: ['crd', 'crds'],
};

/** A dump comes without discovery. Its kinds are the built-in ones, those that its CRDs define, and those that it holds. `unread` are kinds that it failed to list. */
export function inferKinds(objects: readonly KubeObject[], unread: readonly string[] = []): ServedResource[] {
  const held = uniqueBy(objects, groupKindOf);
  const known = Object.values(builtin).map((resource) =>
    asServedKind(resource, { shortNames: SHORT_NAMES[resource.plural] ?? [] }),
  );
  const defined = objects.flatMap((object) => kindDescribedBy(object) ?? []);
  const guessed = held.map(({ apiVersion, kind, metadata }) =>
    asServedKind({
      group: groupOf(apiVersion),
      version: versionOf(apiVersion),
      kind,
      plural: pluralOf(kind).toLowerCase(),
      namespaced: Boolean(metadata.namespace),
    }),
  );
  const present = new Set([...held.map(groupKindOf), ...unread]);
  // Only what the dump holds is listed for its own sake. The other kinds become gaps when a rule needs them.
  return uniqueBy([...known, ...defined, ...guessed], kindKey).map((resource) => ({
    ...resource,
    // A pasted CRD may have lost the field that says which are served.
    versions: [resource.version],
    verbs: present.has(kindKey(resource)) ? ['list', 'delete'] : [],
  }));
}
