// An apply leaves alone what its manifest does not mention. A replacement stands in for an apply, so it does too.

import { isCustom } from '../../../graph/traits.ts';
import { isNumber, valueAt } from '../../../model/fields.ts';
import { type KubeObject, type Manifest, ownersOf } from '../../../model/object.ts';
import type { ReplaceStep } from '../../../model/step.ts';
import { revive } from '../../revive.ts';
import { contentOf } from './content.ts';
import { describePath, fieldPath, fieldsWithin, parseFieldSet, touches } from './field-set.ts';
import { isDroppable, type Leftover, leftoversOf, pathOf } from './leftovers.ts';
import { mergeLocally, withoutFields } from './merge.ts';
import { fieldsOwnedBy, shapeOf } from './ownership.ts';
import { type Applier, otherManagersOf, retiredFields } from './takeover.ts';

export interface Inheritance {
  fields: Leftover[];
  /** What to create, if these of the fields are given up. */
  without(refused: readonly Leftover[]): ReplaceStep['inherited'];
}

/** What the server or admission filled in is left for them to fill in again. */
export function inheritanceOf(old: KubeObject, manifest: Manifest, applier: Applier): Inheritance {
  const shape = shapeOf(old);
  const rest = withoutFields(old, [fieldPath('status'), ...retiredFields(old, manifest, shape, applier)], shape);
  const merged = mergeLocally(contentOf(revive(rest, [...ownersOf(rest)]), { status: false }), manifest, shape);
  // What came with a status describes the old object.
  const others = otherManagersOf(old, applier).filter(({ subresource }) => subresource !== 'status');
  const theirs = fieldsOwnedBy(others);
  const isInherited = (field: Leftover): boolean =>
    shape.size === 0 || touches(theirs, field.path) || !isDroppable(field) || mayBeScale(old, field);
  const leftovers = leftoversOf(merged, manifest, shape);
  const fields = leftovers.filter(isInherited);

  const without = (refused: readonly Leftover[]): ReplaceStep['inherited'] => {
    if (fields.every((field) => refused.includes(field))) return undefined;
    const dropped = [...leftovers.filter((field) => !fields.includes(field)), ...refused].map(pathOf);
    const object = withoutFields(merged, dropped, shape);
    const kept = leftoversOf(object, manifest, shape).map(pathOf);
    const managers = others
      .map((entry) => ({ ...entry, fieldsV1: fieldsWithin(parseFieldSet(entry.fieldsV1), kept) }))
      .filter(({ fieldsV1 }) => Object.keys(fieldsV1).length > 0);
    return { object, managers };
  };
  return { fields, without };
}

/**
 * The server records no manager for a scale of replicas that had none, as when the manifest left them to their default.
 * A CRD may keep its replicas in any field.
 */
function mayBeScale(old: KubeObject, { path, parts }: Leftover): boolean {
  if (!isCustom(old)) return describePath(path) === 'spec.replicas';
  return isNumber(valueAt(old, describePath(path))) || parts.some((part) => mayBeScale(old, part));
}
