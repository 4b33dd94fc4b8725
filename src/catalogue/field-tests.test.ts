import { expect, test } from 'vitest';
import { holdsFor } from './field-tests.ts';

const object = {
  metadata: { annotations: { 'a.io/options': 'Prune=false, Delete=false', keep: 'true' }, labels: { marked: '' } },
  spec: { prune: false, policy: 'Orphan', unset: null, verbs: ['Observe', 'Create'], zones: [{ name: 'a' }] },
};
const yes = { path: 'spec.policy' };
const no = { path: 'spec.other' };

test.each([
  [{ path: 'spec.prune' }, true],
  [{ path: 'spec.unset' }, false],
  [{ path: 'spec.policy.deeper' }, false],
  [{ label: 'marked' }, true],
  [{ annotation: 'marked' }, false],
  [{ label: 'keep' }, false],
  [{ path: 'spec.prune', in: [false] }, true],
  [{ path: 'spec.other', in: [false] }, false],
  [{ annotation: 'keep', in: [true] }, true],
  [{ path: 'spec.policy', in: ['Retain', 'Orphan'] }, true],
  [{ path: 'spec.policy', in: ['orphan'] }, false],
  [{ path: 'spec.zones.name', in: ['a'] }, true],
  [{ path: 'spec.other', notIn: ['Delete'] }, true],
  [{ path: 'spec.verbs', notIn: ['Delete'] }, true],
  [{ path: 'spec.verbs', notIn: ['Delete', 'Create'] }, false],
  [{ path: 'spec.verbs', contains: 'Create' }, true],
  [{ annotation: 'a.io/options', contains: 'Delete=false' }, true],
  [{ annotation: 'a.io/options', contains: 'Delete' }, false],
  [{ annotation: 'other', contains: 'Delete=false' }, false],
])('%j is %s', (fieldTest, expected) => {
  expect(holdsFor(object, [fieldTest])).toBe(expected);
});

test.each([
  [undefined, false],
  [[no, yes], true],
  [[[yes, no]], false],
  [[no, [yes, yes]], true],
])('any item must hold, and all tests of an inner list: %j is %s', (anyOf, expected) => {
  expect(holdsFor(object, anyOf)).toBe(expected);
});
