import { expect, test } from 'vitest';
import { ask, FORBIDDEN } from '../../../test/support/graph.ts';
import { EVERYTHING, FINALIZER, namespace, object, operator, ownedBy } from '../../../test/support/world.ts';
import { PARENT_LABEL } from '../../model/conventions.ts';
import { planTeardown } from './teardown.ts';

const target = object('ConfigMap', 'shop/settings');
const stranger = object('Secret', 'elsewhere/stranger');

/** The plan, and whether it took a list of all Secrets. */
async function planned(objects, targets, reply = () => undefined) {
  let readsAll = false;
  const watching = (read) => {
    readsAll ||= read.op === 'list' && read.kind === 'Secret' && !read.namespace && !read.labelSelector;
    const isSelected = ({ kind, metadata }) => kind === read.kind && metadata.labels?.[read.labelSelector];
    return reply(read) || (read.labelSelector && { found: objects.filter(isSelected) });
  };
  const question = (graph) => planTeardown(graph, { targets });
  const { result } = await ask([target, stranger, ...objects], question, { reply: watching });
  const members = result.scope.objects.map(({ metadata }) => metadata.name).sort();
  return { members, causes: result.refusals.map(({ cause }) => cause), readsAll };
}

test("a namespaced object takes no list of other namespaces' Secrets", async () => {
  const own = ownedBy(object('Secret', 'shop/own'), target);
  expect(await planned([own], [target])).toEqual({ members: ['own', 'settings'], causes: [], readsAll: false });
});

test.for([
  ['has a cleanup', object('ConfigMap', 'shop/settings', { metadata: { finalizers: [FINALIZER] } })],
  ['is custom', object('Tree', 'shop/settings')],
])('a labelled child of what %s is found in any namespace, with what it owns there', async ([, parent]) => {
  const child = object('Secret', 'far/child', { metadata: { labels: { [PARENT_LABEL]: parent.metadata.uid } } });
  const grandchild = ownedBy(object('Secret', 'far/grandchild'), child);
  expect(await planned([parent, child, grandchild], [parent])).toMatchObject({
    members: ['child', 'grandchild', 'settings'],
    readsAll: false,
  });
});

test('a plain object makes the server search no other namespace by label', async () => {
  const searches = [];
  await planned([], [target], (read) => void (read.labelSelector && !read.namespace && searches.push(read.kind)));
  expect(searches).toEqual([]);
});

test('a referrer is found in any namespace', async () => {
  const spec = { configMapRef: { namespace: 'shop', name: 'settings' } };
  const referrer = object('Tree.orchard.example.com', 'far/tree', { metadata: { finalizers: [FINALIZER] }, spec });
  expect(await planned([referrer], [target])).toMatchObject({ causes: ['would-strand'] });
});

test('a controller with rights elsewhere is not taken from the Secrets that it serves there', async () => {
  const install = operator('shop/orchard', { rule: EVERYTHING });
  const served = object('Secret', 'far/served', { metadata: { finalizers: [FINALIZER] } });
  const deployment = install.find(({ kind }) => kind === 'Deployment');
  expect(await planned([...install, served], [deployment])).toMatchObject({ causes: ['would-strand'], readsAll: true });
});

test('all is read for a namespace, and where the bindings cannot be read', async () => {
  expect(await planned([], [namespace('shop')])).toMatchObject({ readsAll: true });
  const forbid = ({ kind }) => kind?.startsWith('RoleBinding') && FORBIDDEN;
  expect(await planned(operator(), [target], forbid)).toMatchObject({ readsAll: true });
});
