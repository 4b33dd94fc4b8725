import { valuesAt } from '../model/fields.ts';
import type { Manifest } from '../model/object.ts';
import type { AnyOf, FieldTest } from './catalogue.ts';

export function holdsFor(object: Manifest, anyOf: AnyOf = []): boolean {
  return anyOf.some((allOf) => [allOf].flat().every((test) => passes(object, test)));
}

function passes(object: Manifest, test: FieldTest): boolean {
  // Compared as text, which is all that an annotation has for `true`. Case counts, as it does to most controllers.
  const values = valuesOf(object, test).map(String);
  const isAmong = (listed: unknown[]): boolean => listed.some((value) => values.includes(String(value)));
  if (test.in) return isAmong(test.in);
  if (test.notIn) return !isAmong(test.notIn);
  if (test.contains) return values.some((value) => value.split(',').some((item) => item.trim() === test.contains));
  return values.length > 0;
}

function valuesOf(object: Manifest, { path, annotation, label = '' }: FieldTest): unknown[] {
  if (path) return valuesAt(object, path);
  const { annotations, labels } = object.metadata;
  return [(annotation ? annotations?.[annotation] : labels?.[label]) ?? []].flat();
}
