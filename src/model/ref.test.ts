import { expect, test } from 'vitest';
import { refOf } from './ref.ts';

test.each([undefined, null])('a manifest whose name is %s has a reference with an empty name', (name) => {
  const type = { apiVersion: 'v1', kind: 'Secret' };
  expect(refOf({ ...type, metadata: { name } })).toStrictEqual({ ...type, name: '' });
});
