import { expect, test } from 'vitest';
import { graphOf } from '../../../../test/support/graph.ts';
import { FINALIZER, object, rights, TREES, workload } from '../../../../test/support/world.ts';
import { planTeardown } from '../teardown.ts';

const granted = (address) => [object('ServiceAccount', address), ...rights(address.replace('/', '-'), address, TREES)];
const deployed = (address, options = {}) => workload('Deployment', address, { account: 'runner', ...options });

function refused(finalizer, workloads, others) {
  const user = object('Tree', 'shop/oak', { metadata: { finalizers: [finalizer] } });
  const graph = graphOf([user, ...workloads, ...others]);
  const strands = (target) =>
    planTeardown(graph, { targets: [graph.whole(target)] }).refusals.some(
      ({ cause, objects }) => cause === 'would-strand' && objects[0].kind === 'Tree',
    );
  return workloads.filter(strands).map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
}

test('nothing tells two workloads of one account apart, so neither may go', () => {
  const tied = [deployed('ops/controller'), deployed('ops/autoscaler')];
  expect(refused(FINALIZER, tied, granted('ops/runner'))).toEqual(['ops/controller', 'ops/autoscaler']);
});

test('a sibling with no rights may go, and the controller may not', () => {
  const tied = [deployed('ops/orchard'), deployed('ops/orchard-certs', { account: 'certs' })];
  const unbound = object('ClusterRole', 'orchard-certs', { rules: [{ ...TREES, verbs: ['update'] }] });
  expect(refused(FINALIZER, tied, [...granted('ops/runner'), unbound])).toEqual(['ops/orchard']);
});

test("a sibling that only shares the catalogued controller's image may go", () => {
  const tied = ['ops/longhorn-manager', 'ops/driver'].map((name) => deployed(name, { image: 'longhorn-manager' }));
  expect(refused('longhorn.io', tied, granted('ops/runner'))).toEqual(['ops/longhorn-manager']);
});

test('a controller may go while a second install of it runs', () => {
  const installs = [deployed('blue/orchard'), deployed('green/orchard', { replicas: 0 })];
  expect(refused(FINALIZER, installs, ['blue/runner', 'green/runner'].flatMap(granted))).toEqual(['blue/orchard']);
});

test("a controller with the rights of its namespace's group may not go", () => {
  const group = rights('r', { kind: 'Group', name: 'system:serviceaccounts:ops' }, TREES);
  expect(refused(FINALIZER, [deployed('ops/keeper')], group)).toEqual(['ops/keeper']);
});
