// What Helm writes on objects, and what we add to its records.
import { builtin, isKind } from './builtins.ts';
import { UsageError } from './errors.ts';
import type { Manifest } from './object.ts';
import type { Ref } from './ref.ts';

export const RESOURCE_POLICY = 'helm.sh/resource-policy';
export const HOOK_ANNOTATION = 'helm.sh/hook';

/** Helm takes over an object that exists only if it has all three, with the values of the release. */
export const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';
export const RELEASE_NAME = 'meta.helm.sh/release-name';
export const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';

/** On an object that `fix` gave to a release: the revision that the release had then, which is 0 if it had none. */
export const ADOPTED_ANNOTATION = 'unmoor.dev/adopted';

/** On the record of the revision that we add to say that an uninstall has got past its pre-delete hooks. */
export const UNINSTALL_ANNOTATION = 'unmoor.dev/uninstall';

/** Takes the place of the event `pre-delete` in that revision. Helm passes over an event that it does not know. */
export const PRE_DELETE_DONE = 'pre-delete-done';

export function isUninstallRecord({ metadata }: Manifest): boolean {
  return metadata.annotations?.[UNINSTALL_ANNOTATION] !== undefined;
}

/** Empty for an object that is no hook. */
export function hookEventsOf({ metadata }: Manifest): string[] {
  const events = metadata.annotations?.[HOOK_ANNOTATION]?.split(',') ?? [];
  return events.map((event) => event.trim().toLowerCase());
}

export function isDeleteEvent(event: string): boolean {
  return event === 'pre-delete' || event === 'post-delete';
}

/** Any other kind of hook is ready, to Helm, as soon as it exists. */
export function isAwaited(object: { apiVersion?: string; kind: string }): boolean {
  return isKind(object, builtin.job, builtin.pod);
}

/** Helm documents only the value `keep`, but leaves an object alone whatever the value. */
export function hasResourcePolicy({ metadata }: Manifest): boolean {
  return metadata.annotations?.[RESOURCE_POLICY] !== undefined;
}

export interface ReleaseName {
  namespace: string;
  name: string;
}

export function checkReleaseName(name: string): void {
  if (!/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/.test(name))
    throw new UsageError(`"${name}" is not the name of a Helm release`);
}

/** The release that an object's annotations name. */
export function releaseMarkedOn({ metadata: { annotations } }: Manifest): ReleaseName | undefined {
  const name = annotations?.[RELEASE_NAME];
  return name ? { namespace: annotations[RELEASE_NAMESPACE] ?? '', name } : undefined;
}

/** Helm's own check, behind "exists and cannot be imported". */
export function isImportable(object: Manifest, { namespace, name }: ReleaseName): boolean {
  const marked = releaseMarkedOn(object);
  const isManaged = object.metadata.labels?.[MANAGED_BY_LABEL] === 'Helm';
  return isManaged && marked?.name === name && marked.namespace === namespace;
}

/** Helm keeps each revision of a release in a Secret or a ConfigMap: its record. */
export const RECORD_KINDS = [builtin.secret, builtin.configMap];

export function isHelmRecord(object: Manifest): boolean {
  const { labels } = object.metadata;
  return labels?.owner === 'helm' && labels.name !== undefined && isKind(object, ...RECORD_KINDS);
}

/** A record's labels. Its `createdAt` and `modifiedAt` are left out: Helm copies them on from earlier writes. */
export function recordLabelsOf({ metadata }: Manifest): ReleaseName & { revision: number; status: string } {
  const { name = '', version, status = '' } = metadata.labels ?? {};
  return { namespace: metadata.namespace ?? '', name, revision: Number(version) || 0, status };
}

export function latestFirst(a: Manifest, b: Manifest): number {
  return recordLabelsOf(b).revision - recordLabelsOf(a).revision;
}

export type Operation = 'install' | 'upgrade' | 'rollback' | 'uninstall';

const OPERATIONS = new Map<string, Operation>([
  ['pending-install', 'install'],
  ['pending-upgrade', 'upgrade'],
  ['pending-rollback', 'rollback'],
  ['uninstalling', 'uninstall'],
]);

/** The one that a status says is under way. */
export function operationOf(status: string): Operation | undefined {
  return OPERATIONS.get(status);
}

/** All that a diagnosis may know of a record's content: names, states and times, which are in milliseconds. */
export interface Revision {
  /** Where its objects go unless they say otherwise. Flux keeps the records in another namespace. */
  namespace: string;
  /** Helm goes by this, and not by the label. */
  status: string;
  /** When its last operation began. */
  startedAt?: number;
  /** Those that an uninstall deletes. */
  objects: Ref[];
  hooks: RevisionHook[];
}

export interface RevisionHook {
  object: Ref;
  events: string[];
  policies: string[];
  /** Helm stores `Running` before it creates a hook, and how that ended only with its next write. */
  phase?: string;
  startedAt?: number;
}
