import type { FinalizerEntry } from '../catalogue/catalogue.ts';
import { finalizerEntry, matchesName } from '../catalogue/lookup.ts';
import { isRecord, stringAt, valueAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import type { Graph } from './graph.ts';
import { isSameName, isTellingManager, likeness, phrasesOf, spellsAny } from './names.ts';

/** What is known of a finalizer before any candidate is looked at. */
export interface Clues {
  entry?: FinalizerEntry;
  /** The parts of its name, and of its kind's if it is native. */
  phrases: string[];
  /** It is from its kind's own domain, or from none. One from another domain may be anyone's. */
  isNative: boolean;
  /** The field manager that added it, if that name tells anything. */
  manager?: string;
  /** The driver that its object names, if each driver has a server of its own for this finalizer. */
  driver?: string;
}

const DRIVER_FIELDS: Record<string, string> = {
  PersistentVolume: 'spec.csi.driver',
  'VolumeAttachment.storage.k8s.io': 'spec.attacher',
  'VolumeSnapshotContent.snapshot.storage.k8s.io': 'spec.driver',
  'VolumeGroupSnapshotContent.groupsnapshot.storage.k8s.io': 'spec.driver',
};

export function cluesTo(graph: Graph, object: KubeObject, finalizer: string): Clues {
  const kind = groupKindOf(object);
  const driver = driverOf(graph, object, finalizer);
  const added = managerOf(object, finalizer);
  // Whoever added it need not be who removes it: a GitOps tool applies what the manifest says, and a driver's
  // objects are marked by a controller that all drivers share.
  const isApplier = graph.catalogue.gitOps.some(({ managers }) => managers.includes(added ?? ''));
  const manager = isTellingManager(added) && !isApplier && !driver ? added : undefined;
  return graph.memo(cluesTo, `${kind} ${finalizer} ${manager} ${driver}`, () => ({
    entry: finalizerEntry(graph.catalogue, finalizer, kind),
    ...namesOf(finalizer, graph.resourceOf(object)),
    manager,
    driver,
  }));
}

/** The field manager that added a finalizer. Clients choose that name, so it is evidence and never proof. */
export function managerOf(object: KubeObject, finalizer: string): string | undefined {
  return object.metadata.managedFields?.find(({ fieldsV1 }) => {
    const entries = valueAt(fieldsV1, 'f:metadata.f:finalizers');
    return isRecord(entries) && `v:${JSON.stringify(finalizer)}` in entries;
  })?.manager;
}

/** Whether the catalogue, the manager or the driver ties the Lease to the finalizer. A shared word is weaker. */
export function isKnownLease({ entry, manager, driver }: Clues, { metadata }: KubeObject): boolean {
  const isListed = entry?.controller.leases?.some((pattern) => matchesName(pattern, metadata.name));
  if (driver) return spellsAny([driver], [metadata.name]) && (isListed ?? true);
  if (isListed || !manager) return Boolean(isListed);
  return (
    isSameName(leaseNameOf(metadata), manager) || (metadata.managedFields ?? []).some((it) => it.manager === manager)
  );
}

/** A Lease is often `<hash>.<vendor domain>`, and the domain fits all of that vendor's controllers. */
export function leaseNameOf({ name }: { name: string }): string {
  return name.replace(/\..*/, '');
}

function namesOf(finalizer: string, resource: Resource | undefined): Pick<Clues, 'phrases' | 'isNative'> {
  const own = phrasesOf(withoutTopLevel(finalizer));
  const { group = '', kind = '' } = resource ?? {};
  const isNative = own.length === 0 || own.some((phrase) => likeness(phrase, [group]) > 0);
  const more = isNative && !isBuiltInGroup(group) ? phrasesOf(`${withoutTopLevel(group)}/${kind}`) : [];
  const phrases = [...own, ...more].filter((phrase, at, all) => !all.slice(0, at).some((it) => isSameName(it, phrase)));
  return { phrases, isNative };
}

/** A top-level domain such as `aws` says no more than `io` would. */
function withoutTopLevel(name: string): string {
  return name.replace(/^([^/]+)\.[a-z]{2,3}(?=\/|$)/, '$1');
}

function driverOf(graph: Graph, object: KubeObject, finalizer: string): string | undefined {
  const path = DRIVER_FIELDS[groupKindOf(object)];
  const driver = path && stringAt(graph.whole(object), path);
  return driver && (/\bkubernetes\.io\//.test(finalizer) || spellsAny([driver], [finalizer])) ? driver : undefined;
}
