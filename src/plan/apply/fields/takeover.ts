// Which of an object's fields are ours to remove, counting those of the client-side apply that we take over from.

import { parseJson } from '../../../model/exact-json.ts';
import { isRecord, stringAt } from '../../../model/fields.ts';
import { type KubeObject, LAST_APPLIED, type ManagedFieldsEntry, type Manifest } from '../../../model/object.ts';
import { foldStringData } from '../../../model/string-data.ts';
import { type Pair, partsOf, rootPair } from './align.ts';
import { type FieldPath, type FieldSet, fieldPath, holds, isMapKey, touches, unionOf } from './field-set.ts';
import { type Leftover, leftoversOf } from './leftovers.ts';
import { fieldsOwnedBy, managedFieldsOf } from './ownership.ts';

export interface Applier {
  fieldManager: string;
  /** The name of the GitOps tool behind a manager. Such a tool is still at work, so we never take over unasked. */
  gitOpsTool(manager: string): string | undefined;
}

const CLIENT_SIDE = 'kubectl-client-side-apply';
const RECORD_PATH = fieldPath('metadata', 'annotations', LAST_APPLIED);

/** The manager of a patch that we send in place of an apply. It hands its fields over straight afterwards. */
export function interimManager(fieldManager: string): string {
  return `${fieldManager}-interim`;
}

/** The managers whose fields pass to us at the next write. */
export function predecessorsOf(live: KubeObject, { fieldManager, gitOpsTool }: Applier): Set<string> {
  const managers = new Set([interimManager(fieldManager), CLIENT_SIDE]);
  if (!lastApplied(live)) return managers;
  const recorders = managedFieldsOf(live).filter((entry) => touches(fieldsOwnedBy([entry]), RECORD_PATH));
  for (const { manager = '', operation } of recorders) {
    if (operation === 'Update' && !gitOpsTool(manager)) managers.add(manager);
  }
  // The name under which the server will file the fields of an object that it has not been tracking.
  return managedFieldsOf(live).length === 0 ? managers.add('before-first-apply') : managers;
}

export function isPredecessor(entry: ManagedFieldsEntry, predecessors: ReadonlySet<string>): boolean {
  return entry.operation === 'Update' && !entry.subresource && predecessors.has(entry.manager ?? '');
}

function isOurs({ manager, operation }: ManagedFieldsEntry, { fieldManager }: Applier): boolean {
  return manager === interimManager(fieldManager) || (manager === fieldManager && operation === 'Apply');
}

export function otherManagersOf(live: KubeObject, applier: Applier): ManagedFieldsEntry[] {
  const predecessors = predecessorsOf(live, applier);
  return managedFieldsOf(live).filter((entry) => !isOurs(entry, applier) && !isPredecessor(entry, predecessors));
}

/** Fields that we or a client-side apply set, that the manifest no longer has, and that nobody else has claimed. */
export function retiredFields(live: KubeObject, manifest: Manifest, shape: FieldSet, applier: Applier): FieldPath[] {
  const entries = managedFieldsOf(live);
  // A client-side manager also owns the defaults that the server filled in. Its record says what was really written.
  const record = lastApplied(live);
  const recorded = record
    ? sharedFields(rootPair(live, record, shape))
    : fieldsOwnedBy(entries.filter(({ manager }) => manager === CLIENT_SIDE));
  const ours = unionOf([fieldsOwnedBy(entries.filter((entry) => isOurs(entry, applier))), recorded]);
  const theirs = fieldsOwnedBy(otherManagersOf(live, applier));

  const retired = ({ path, parts }: Leftover): FieldPath[] => {
    if (!touches(ours, path)) return [];
    // A list item goes with whoever added it, even if someone has since edited a field inside.
    const isClaimed = isMapKey(path.at(-1) ?? '') ? touches(theirs, path) : holds(theirs, path);
    return isClaimed ? parts.flatMap(retired) : [path];
  };
  return leftoversOf(live, manifest, shape).flatMap(retired);
}

function sharedFields(pair: Pair): FieldSet {
  const shared = (partsOf(pair) ?? []).filter(({ live, wanted }) => live !== undefined && wanted !== undefined);
  return new Map(shared.map((part) => [part.path.at(-1) ?? '', sharedFields(part)]));
}

/** What kubectl last applied client-side. Some controllers copy an owner's annotations, this one among them. */
export function lastApplied(live: KubeObject): Manifest | undefined {
  // Anyone can edit an annotation, and one that does not parse records nothing.
  const record = parseJson(live.metadata.annotations?.[LAST_APPLIED] ?? 'null');
  const isOwn =
    isRecord(record) && record.kind === live.kind && stringAt(record, 'metadata.name') === live.metadata.name;
  return isOwn ? foldStringData({ ...record, apiVersion: live.apiVersion } as Manifest) : undefined;
}
