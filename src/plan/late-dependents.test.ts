import { expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import { CLEANUP, claim, going, map, shielded, stuck, thing, volume } from '../../test/support/impact.ts';
import { withMetadata } from '../../test/support/world.ts';
import { lateDependents } from './late-dependents.ts';

function look(world, { owner = stuck, known = [], retainVolumes = false } = {}) {
  const isKnown = ({ metadata }) => known.includes(metadata.name);
  const { waves, effects, protectedObjects } = lateDependents(graphOf(world), {
    owners: [owner],
    isKnown,
    retainVolumes,
  });
  return {
    steps: waves
      .flat()
      .map(({ action, object, stays }) => `${action} ${object.metadata.name}${stays ? ', which stays' : ''}`),
    effects: effects.map(({ effect, objects }) => `${effect} ${objects[0].metadata.name}`),
    stops: protectedObjects.map(({ metadata }) => metadata.name),
  };
}

const late = map('late', { owners: [stuck] });
const other = map('other');

test('saves and shows what is new at any depth, and nothing that was planned', () => {
  const planned = map('planned', { owners: [stuck] });
  expect(look([stuck, planned, map('below', { owners: [planned] }), late], { known: ['planned'] })).toEqual({
    steps: ['save late', 'save below'],
    effects: ['deleted late', 'deleted below'],
    stops: [],
  });
});

test.each([
  ['another owner keeps it', [stuck, other, map('late', { owners: [stuck, other] })]],
  ['the owner has yet to orphan it', [withMetadata(stuck, { finalizers: [CLEANUP, 'orphan'] }), late]],
  ['the name has gone to a new owner', [thing('stuck', { ...going, uid: 'new', finalizers: [CLEANUP] }), late]],
])('does nothing when %s', (_, world) => {
  expect(look(world)).toEqual({ steps: [], effects: [], stops: [] });
});

test('goes by the finalizers that the owner has now', () => {
  const owner = withMetadata(stuck, { finalizers: [CLEANUP, 'orphan'] });
  expect(look([stuck, late], { owner }).steps).toEqual(['save late']);
});

test('detaches a protected object, planned or not, from its dead owners too', () => {
  const kept = map('kept', { ...shielded, owners: [stuck, other] });
  expect(look([stuck, kept], { known: ['kept'] })).toEqual({
    steps: ['save kept, which stays', 'detach kept', 'detach kept'],
    effects: [],
    stops: ['kept'],
  });
});

test('shows that the data of a late claim is erased, or retains it when told to', () => {
  const data = claim('data', { owners: [stuck] });
  const world = [stuck, data, volume(data, 'Delete')];
  expect(look(world).effects).toContain('data-destroyed pv');
  expect(look(world, { retainVolumes: true })).toMatchObject({
    steps: ['save data', 'save pv, which stays', 'patch pv'],
    effects: ['deleted data'],
  });
});

test('retains a volume that has been protected while its claim is held', () => {
  const data = claim('data', { ...going, finalizers: ['kubernetes.io/pvc-protection'] });
  expect(look([data, volume(data, 'Delete', shielded)], { owner: data, known: ['pv'] })).toEqual({
    steps: ['save pv, which stays', 'patch pv'],
    effects: [],
    stops: ['pv'],
  });
});
