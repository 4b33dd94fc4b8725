import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../../model/fields.ts';
import type { Manifest } from '../../../model/object.ts';
import type { FieldChange } from '../../../model/report.ts';
import { maskFields } from '../../../secrets/fields.ts';
import { maskCredentials } from '../../../secrets/text.ts';
import { embeddedSecretData, HIDDEN, hideValues, isSecret } from '../../../secrets/values.ts';
import { entries, type Pair, partsOf, rootPair } from './align.ts';
import { contentOf } from './content.ts';
import { describePath, type FieldPath, fieldPath, keyOf, startsWith } from './field-set.ts';
import { shapeOf } from './ownership.ts';

/** All that a Secret may show. Annotations are not here, because tools keep copies of the whole object in them. */
const OPEN_IN_SECRETS = [
  fieldPath('type'),
  fieldPath('immutable'),
  fieldPath('metadata', 'labels'),
  fieldPath('metadata', 'finalizers'),
  fieldPath('metadata', 'ownerReferences'),
];

/** The fields that differ, with credentials and the values of a Secret masked. */
export function diffObjects(before: Manifest, after: Manifest, options = { status: false }): FieldChange[] {
  const shape = shapeOf(before, after);
  const embedded = isSecret(before) ? [] : embeddedSecretData([before, after]);
  const shown = (path: FieldPath, value: unknown): unknown =>
    isSecret(before) && !OPEN_IN_SECRETS.some((open) => startsWith(path, open))
      ? HIDDEN
      : maskFields(value, keysOf(path), (text) => maskCredentials(hideValues(text, embedded)));
  return differences(rootPair(contentOf(before, options), contentOf(after, options), shape)).map(
    ({ path, live, wanted }) => ({
      op: live === undefined ? 'add' : wanted === undefined ? 'remove' : 'change',
      path: describePath(path),
      ...(live === undefined ? {} : { before: shown(path, live) }),
      ...(wanted === undefined ? {} : { after: shown(path, wanted) }),
    }),
  );
}

/** An environment variable's value goes by the variable's name. */
function keysOf(path: FieldPath): string[] {
  return path
    .map((step, at) => (step === 'f:value' ? `f:${keyOf(path[at - 1] ?? '').name ?? 'value'}` : step))
    .flatMap((step) => (step.startsWith('f:') ? step.slice(2) : []));
}

function differences(pair: Pair): Pair[] {
  if (isDeepStrictEqual(pair.live ?? undefined, pair.wanted)) return [];
  const inside = partsToCompare(pair).flatMap(differences);
  // Nothing differs inside a list whose items only moved, or inside an empty map that comes or goes.
  return inside.length > 0 ? inside : [pair];
}

function partsToCompare(pair: Pair): Pair[] {
  const { path, live, wanted } = pair;
  if (isRecord(live) && isRecord(wanted)) return entries(pair, live, wanted);
  if (Array.isArray(live) && Array.isArray(wanted)) return partsOf(pair) ?? [];
  // The first label or the last key of a Secret is named like any other.
  const isContainer = path.length === 1 || (path.length === 2 && path[0] === 'f:metadata');
  const [before, after] = [live ?? {}, wanted ?? {}];
  return isContainer && isRecord(before) && isRecord(after) ? entries(pair, before, after) : [];
}
