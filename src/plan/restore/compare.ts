// A name may be taken before a restore gets to it. Whether that matters depends on what the newcomer holds.
import { isDeepStrictEqual } from 'node:util';
import { builtin, isKind } from '../../model/builtins.ts';
import { type Fields, isRecord } from '../../model/fields.ts';
import { type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { groupOf } from '../../model/ref.ts';
import { listed } from '../../model/wording.ts';
import { isBuiltInGroup } from '../../snapshot/kinds.ts';
import { revive, withoutAllocations } from '../revive.ts';
import { holdsData, isMadeByKubernetes } from './left-out.ts';

const UID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/;
/** A count, a time, a hash or a record. */
const NOTE = /^(\d+|\d{4}-\d\d-\d\dT.*|(\w+:)?[\da-f]{8,}|\{.*\})$/s;
/** Controllers set these again after every restore. */
const CHANGING = ['caBundle', 'persistentVolumeReclaimPolicy'];

/** Undefined when the live object has all that the saved one had. It names fields, and never a value. */
export function describeDifferences(saved: KubeObject, live: KubeObject): string | undefined {
  const isKubernetes = isMadeByKubernetes(saved) && isMadeByKubernetes(live) && !holdsData(saved);
  if (isKubernetes || isKind(saved, builtin.lease)) return undefined;
  const { labels, annotations, body } = settingsOf(saved);
  const notes = Object.entries(live.metadata.annotations ?? {}).filter(([key, value]) => isNote(key, value));
  const wanted = { ...body, metadata: { labels, annotations: { ...annotations, ...Object.fromEntries(notes) } } };
  const added = isFilledIn(saved) ? [] : differences(settingsOf(live).body, body, '');
  const paths = [...new Set([...differences(wanted, live, ''), ...added])];
  return paths.length > 0
    ? `an object of this name exists, and is not overwritten; it differs in ${listed(paths)}`
    : undefined;
}

/** What a controller notes for itself changes with every restore, so there only a missing annotation tells of a loss. */
function isNote(key: string, value: string): boolean {
  return /^(deployment|pv|volume|endpoints)\.kubernetes\.io\//.test(key) || NOTE.test(value) || UID.test(value);
}

/** Controllers add to these. In another kind, a field that only the live object has can turn its meaning around. */
function isFilledIn(object: KubeObject): boolean {
  const group = groupOf(object.apiVersion);
  return group === '' || !isBuiltInGroup(group) || isKind(object, builtin.job) || 'aggregationRule' in object;
}

/** Kubernetes, a platform or a deployment tool makes these, bare, as soon as it finds one missing. */
export function canBeCompleted(object: KubeObject): boolean {
  return isKind(object, builtin.serviceAccount, builtin.namespace) || isRootCertificate(object);
}

/** The merge patch that adds what the live object lacks, and changes no value that it has. */
export function completionOf(saved: KubeObject, live: KubeObject): Fields | undefined {
  const { labels, annotations, body } = settingsOf(saved);
  return missing({ ...body, metadata: { labels, annotations } }, live) as Fields | undefined;
}

function settingsOf(saved: KubeObject): { labels: Fields; annotations: Fields; body: Fields } {
  const manifest = revive(saved, []);
  const {
    apiVersion: _version,
    status: _status,
    metadata,
    ...body
  } = isKind(saved, builtin.service) ? withoutAllocations(manifest) : manifest;
  // A UID belongs to one incarnation, so an entry that holds one cannot be expected of another.
  const lasting = (entries: Record<string, string> = {}): Fields =>
    Object.fromEntries(
      Object.entries(entries).filter(([key, value]) => key !== LAST_APPLIED && !UID.test(key + value)),
    );
  return {
    labels: lasting(metadata.labels),
    annotations: lasting(metadata.annotations),
    body: isRootCertificate(saved) ? {} : body,
  };
}

function isRootCertificate(object: KubeObject): boolean {
  return isKind(object, builtin.configMap) && object.metadata.name === 'kube-root-ca.crt';
}

function differences(wanted: unknown, live: unknown, path: string): string[] {
  if (isRecord(wanted)) {
    return Object.entries(wanted)
      .filter(([key]) => !CHANGING.includes(key))
      .flatMap(([key, value]) =>
        differences(value, isRecord(live) ? live[key] : undefined, path ? `${path}.${key}` : key),
      );
  }
  const items = Array.isArray(live) ? live : [];
  const holds = Array.isArray(wanted)
    ? wanted.every((item) => items.some((other) => differences(item, other, path).length === 0))
    : isDeepStrictEqual(wanted ?? null, live ?? null);
  return holds ? [] : [path];
}

function missing(wanted: unknown, live: unknown): unknown {
  if (Array.isArray(wanted)) {
    const items = Array.isArray(live) ? live : [];
    const absent = wanted.filter((item) => !items.some((other) => isDeepStrictEqual(item, other)));
    return absent.length > 0 ? [...items, ...absent] : undefined;
  }
  if (!isRecord(wanted)) return live === undefined ? wanted : undefined;
  const entries = Object.entries(wanted)
    .map(([key, value]) => [key, missing(value, isRecord(live) ? live[key] : undefined)])
    .filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
