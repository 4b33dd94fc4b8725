import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PARENT_ANNOTATION } from '../model/conventions.ts';
import { refOf } from '../model/ref.ts';
import { holdsOn, parentOf, relation, relationsOf, savedOf, sharedOf, usesLabel, usesOf } from './marks.ts';
import { withoutManagedFields, witnessOf } from './witness.ts';

const sample = new URL('../../test/samples/controller-marks-v1.json', import.meta.url);
const { parent, child, held, shared } = JSON.parse(readFileSync(sample, 'utf8'));
const { uid } = parent.metadata;

test('the marks of version 1 still open', () => {
  expect(parentOf(child)).toEqual({ parent: refOf(parent), by: 'websites', fields: '0f3a9c1d2b4e5a67' });
  expect(relationsOf(child)).toEqual([relation.childOf(uid)]);
  expect(holdsOn(held)).toEqual([{ finalizer: `unmoor.dev/hold-${uid}`, holder: refOf(parent), by: ['websites'] }]);
  expect(sharedOf(shared)).toEqual({ by: 'websites', retiring: true });
  expect(usesOf(parent)).toEqual([usesLabel(refOf(shared))]);
  expect(savedOf(parent, 'websites')).toEqual({ facts: { zone: 'Z123' }, cleaned: uid });
});

test('a mark that was copied to another object says nothing', () => {
  const copied = (object) => ({ ...object, metadata: { ...object.metadata, name: 'copy' } });
  expect([parentOf(copied(child)), sharedOf(copied(shared)), savedOf(copied(parent), 'websites').facts]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test.for([
  '',
  '{',
  'null',
  '[]',
  '{"v":1,"for":"edge/front"}',
  child.metadata.annotations[PARENT_ANNOTATION].replace('"v":1', '"v":2'),
])('a damaged or newer mark says nothing: %s', (text) => {
  expect(
    parentOf({ ...child, metadata: { ...child.metadata, annotations: { [PARENT_ANNOTATION]: text } } }),
  ).toBeUndefined();
});

test('the orphan witness of version 1 still opens, and a parent from before it has none', () => {
  const witness = JSON.parse(readFileSync(new URL('orphan-witness-v1.json', sample), 'utf8'));
  const metadata = { ...parent.metadata, managedFields: [witness] };
  expect([metadata, withoutManagedFields(metadata), parent.metadata].map((it) => witnessOf({ metadata: it }))).toEqual([
    'intact',
    'intact',
    'missing',
  ]);
});
