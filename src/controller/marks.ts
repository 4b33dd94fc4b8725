// What the runtime stores on objects, besides holds and cleanup results. docs/conventions.md is its specification.
import { createHash } from 'node:crypto';
import { encodeHolder, holderOf, isHold, PARENT_ANNOTATION, PARENT_LABEL } from '../model/conventions.ts';
import { parseExactly, stringifyExactly } from '../model/exact-json.ts';
import { type Fields, isRecord, stringAt, stringsAt } from '../model/fields.ts';
import { finalizersOf, type KubeObject, type Manifest } from '../model/object.ts';
import { groupKindOf, type Ref, refOf } from '../model/ref.ts';
import { keyOf } from './informer.ts';

export const SHARED_ANNOTATION = 'unmoor.dev/shared';
const USES_PREFIX = 'unmoor.dev/uses-';
const SAVED_PREFIX = 'unmoor.dev/saved-';

export interface ParentMark {
  parent: Required<Omit<Ref, 'namespace'>> & Ref;
  /** The operator that manages the child. */
  by: string;
  /** A digest of which fields were last asked for, never of their values. */
  fields?: string;
}

export function encodeParent(child: Manifest, mark: ParentMark): string {
  return encode({ ...mark, for: keyOf(refOf(child)) });
}

/** Each pass of a parent asks this of every child several times, and a cached object never changes. */
const parentMarks = new WeakMap<Manifest, ParentMark | undefined>();

export function parentOf(child: Manifest): ParentMark | undefined {
  if (!parentMarks.has(child)) parentMarks.set(child, readParent(child));
  return parentMarks.get(child);
}

function readParent(child: Manifest): ParentMark | undefined {
  const mark = ownMark(child, PARENT_ANNOTATION);
  const [apiVersion, kind, namespace, name, uid] = ['apiVersion', 'kind', 'namespace', 'name', 'uid'].map((field) =>
    stringAt(mark?.parent, field),
  );
  const by = stringAt(mark, 'by');
  if (!(apiVersion && kind && name && uid && by)) return undefined;
  return { parent: { apiVersion, kind, namespace, name, uid }, by, fields: stringAt(mark, 'fields') };
}

export interface SharedMark {
  by: string;
  /** The last user seems to have left. A new user clears this, which makes the delete fail. */
  retiring?: boolean;
}

export function encodeShared(object: Manifest, mark: SharedMark): string {
  return encode({ ...mark, for: keyOf(refOf(object)) });
}

export function sharedOf(object: Manifest): SharedMark | undefined {
  const mark = ownMark(object, SHARED_ANNOTATION);
  const by = stringAt(mark, 'by');
  return by ? { by, retiring: mark?.retiring === true } : undefined;
}

/** The label that each user of a shared object carries. */
export function usesLabel(shared: Ref): string {
  return USES_PREFIX + digest(addressOf(shared), 32);
}

export function usesOf(user: Manifest): string[] {
  return Object.keys(user.metadata.labels ?? {}).filter((label) => label.startsWith(USES_PREFIX));
}

export interface Saved {
  facts?: unknown;
  /** The UID whose cleanup is done. A restored copy has another, and so is cleaned up again. */
  cleaned?: string;
}

export function savedAnnotation(operator: string): string {
  return SAVED_PREFIX + operator;
}

export function encodeSaved(object: Manifest, saved: Saved): string {
  return encode({ ...saved, for: keyOf(refOf(object)) });
}

export function savedOf(object: Manifest, operator: string): Saved {
  const mark = ownMark(object, savedAnnotation(operator));
  return { facts: mark?.facts, cleaned: stringAt(mark, 'cleaned') };
}

export interface Hold {
  finalizer: string;
  holder: Ref;
  /** Several operators may reconcile one holder. The hold lasts until each has let go. */
  by: string[];
}

export function encodeHold({ holder, by }: Hold): string {
  return JSON.stringify({ ...JSON.parse(encodeHolder(holder)), by });
}

export function holdsOn(object: Manifest): Hold[] {
  return finalizersOf(object)
    .filter(isHold)
    .flatMap((finalizer) => {
      const holder = holderOf(object, finalizer);
      return holder ? [{ finalizer, holder, by: stringsAt(decode(object, finalizer), 'by') }] : [];
    });
}

/** The keys under which a cache finds an object. */
export const relation = {
  childOf: (parentUid: string): string => `child of ${parentUid}`,
  heldFor: (holder: Ref): string => `held for ${addressOf(holder)}`,
  userOf: (label: string): string => `user of ${label}`,
  sharedAs: (label: string): string => `shared as ${label}`,
};

export function relationsOf(object: KubeObject): string[] {
  const parentUid = object.metadata.labels?.[PARENT_LABEL];
  return [
    ...(parentUid ? [relation.childOf(parentUid)] : []),
    ...holdsOn(object).map(({ holder }) => relation.heldFor(holder)),
    ...usesOf(object).map(relation.userOf),
    ...(sharedOf(object) ? [relation.sharedAs(usesLabel(refOf(object)))] : []),
  ];
}

/** `Deployment.apps/web/shop`, or `Namespace/web`: one name, whichever UID has it. */
export function addressOf(ref: Ref): string {
  return `${groupKindOf(ref)}/${keyOf(ref)}`;
}

export function digest(text: string, length: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}

function encode(fields: Fields): string {
  return stringifyExactly({ v: 1, ...fields });
}

/** People and tools copy objects with their annotations. A mark counts only on the object that it was written for. */
function ownMark(object: Manifest, annotation: string): Fields | undefined {
  const mark = decode(object, annotation);
  return mark && mark.for === keyOf(refOf(object)) ? mark : undefined;
}

function decode(object: Manifest, annotation: string): Fields | undefined {
  const text = object.metadata.annotations?.[annotation];
  if (text === undefined) return undefined;
  try {
    const value = parseExactly(text);
    return isRecord(value) && value.v === 1 ? value : undefined;
  } catch {
    return undefined;
  }
}
