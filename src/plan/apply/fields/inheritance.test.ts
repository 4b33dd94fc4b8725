import { expect, test } from 'vitest';
import { describePath } from './field-set.ts';
import { inheritanceOf } from './inheritance.ts';

const applier = { fieldManager: 'unmoor', gitOpsTool: () => undefined };
const thing = (spec, metadata) => ({
  apiVersion: 'a.io/v1',
  kind: 'Thing',
  metadata: { name: 't', ...metadata },
  spec,
});
const owning = (manager, names, rest) => ({
  manager,
  operation: manager === 'unmoor' ? 'Apply' : 'Update',
  fieldsV1: { 'f:spec': Object.fromEntries(names.map((name) => [`f:${name}`, {}])) },
  ...rest,
});
const old = (spec, managedFields, metadata) => ({
  ...thing({ zone: 'a', ...spec }, { uid: 'old', resourceVersion: '7', managedFields, ...metadata }),
  status: { id: 1 },
});
const ours = owning('unmoor', ['zone']);
const manifest = thing({ zone: 'b' });

test.each([
  ["another manager's field", old({ size: 3 }, [ours, owning('other', ['size'])]), { size: 3 }],
  [
    'a field that we shared',
    old({ size: 3 }, [owning('unmoor', ['zone', 'size']), owning('other', ['size'])]),
    { size: 3 },
  ],
  [
    'replicas that have no manager',
    { ...old({ replicas: 3, surge: 1 }, [ours]), apiVersion: 'apps/v1' },
    { replicas: 3 },
  ],
  ['any number that a CRD may scale', old({ pool: { nodes: 3 } }, [ours]), { pool: { nodes: 3 } }],
  ['everything, where no managers are recorded', old({ size: 3 }), { size: 3 }],
  ['no other default', old({ size: 'small' }, [ours]), undefined],
  ['no field that left our manifest', old({ replicas: 3 }, [owning('unmoor', ['zone', 'replicas'])]), undefined],
  [
    'no default of a client-side apply',
    old({ size: 'small' }, [owning('kubectl-client-side-apply', ['zone', 'size'])]),
    undefined,
  ],
  [
    'nothing that came with a status',
    old({ ip: 'a' }, [ours, owning('node', ['ip'], { subresource: 'status' })]),
    undefined,
  ],
])('a replacement inherits %s', (_, live, spec) => {
  const inherited = inheritanceOf(live, manifest, applier).without([]);
  expect(inherited?.object.spec).toEqual(spec && { zone: 'b', ...spec });
});

test('it keeps its owners and marks, and nothing of the old identity', () => {
  const links = { ownerReferences: [{ uid: 'parent' }], labels: { 'unmoor.dev/parent-uid': 'parent' } };
  const { object } = inheritanceOf(old({}, [ours], links), manifest, applier).without([]);
  expect(object).toEqual(thing({ zone: 'b' }, { ...links, finalizers: [] }));
});

test('a manager keeps only the fields that were inherited', () => {
  const live = old({ size: 3, odd: 1, tier: 1 }, [owning('other', ['zone', 'size', 'odd']), owning('third', ['tier'])]);
  const { fields, without } = inheritanceOf(live, manifest, applier);
  const { object, managers } = without(fields.filter(({ path }) => describePath(path) !== 'spec.size'));
  expect([object.spec, managers]).toEqual([{ zone: 'b', size: 3 }, [owning('other', ['size'])]]);
  expect(without(fields)).toBeUndefined();
});
