// What the runtime stores on objects, besides holds and cleanup results. docs/conventions.md is its specification.

import { hash } from 'node:crypto';
import { getOrCreate } from '../model/collections.ts';
import type { ParentMark } from '../model/conventions.ts';
import { holderOf, isHold, markOf, ownMarkOf, PARENT_LABEL, parentMarkOf } from '../model/conventions.ts';
import { stringAt, stringsAt } from '../model/fields.ts';
import { finalizersOf, type KubeObject, type Manifest } from '../model/object.ts';
import { groupKindOf, type Ref, refOf } from '../model/ref.ts';
import { keyOf } from './informer.ts';

export const SHARED_ANNOTATION = 'unmoor.dev/shared';
const USES_PREFIX = 'unmoor.dev/uses-';
const SAVED_PREFIX = 'unmoor.dev/saved-';

/** Each pass of a parent asks this of every child several times, and a cached object never changes. */
const parentMarks = new WeakMap<Manifest, ParentMark | undefined>();

/** The runtime takes only a mark that says which operator wrote it. */
export function parentOf(child: Manifest): ParentMark | undefined {
  const mark = getOrCreate(parentMarks, child, () => parentMarkOf(child));
  return mark?.by ? mark : undefined;
}

export interface SharedMark {
  by: string;
  /** The last user seems to have left. A new user clears this, which makes the delete fail. */
  retiring?: boolean;
}

export function sharedOf(object: Manifest): SharedMark | undefined {
  const mark = ownMarkOf(object, SHARED_ANNOTATION);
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

export interface SavedMark {
  facts?: unknown;
  /** The UID whose cleanup is done. A restored copy has another, and so is cleaned up again. */
  cleaned?: string;
}

export function savedAnnotation(operator: string): string {
  return SAVED_PREFIX + operator;
}

export function savedOf(object: Manifest, operator: string): SavedMark {
  const mark = ownMarkOf(object, savedAnnotation(operator));
  return { facts: mark?.facts, cleaned: stringAt(mark, 'cleaned') };
}

export interface Hold {
  finalizer: string;
  holder: Ref;
  /** Several operators may reconcile one holder. The hold lasts until each has let go. */
  by: string[];
}

export function holdsOn(object: Manifest): Hold[] {
  return finalizersOf(object)
    .filter(isHold)
    .flatMap((finalizer) => {
      const holder = holderOf(object, finalizer);
      return holder ? [{ finalizer, holder, by: stringsAt(markOf(object, finalizer), 'by') }] : [];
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
  return hash('sha256', text).slice(0, length);
}
