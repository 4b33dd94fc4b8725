import fc from 'fast-check';
import { expect, test } from 'vitest';
import { announcedPause, captureState, compareStates, findRunaways, learnMask } from './state.ts';

const DEAD = 'dddddddd-0000-0000-0000-000000000000';

function thing(name, fields = {}, metadata = {}) {
  return { apiVersion: 'v1', kind: 'Thing', metadata: { namespace: 'run-a', name, uid: 'u', ...metadata }, ...fields };
}

function capture(objects, options = {}) {
  return captureState(objects, [], { runId: 'run-a', isDead: (uid) => uid === DEAD, ...options });
}

function differences(actual, first, second = first, options = {}) {
  const [got, one, other] = [actual, first, second].map((objects) => capture(objects, options));
  return compareStates(got, { first: one, second: other, mask: learnMask(one, other) }).map(({ text }) => text);
}

test('runs that differ only in namespace, UIDs, times and the order of lists are alike', () => {
  const run = fc.record({
    id: fc.stringMatching(/^run-[0-9a-f]{8}$/),
    uid: fc.uuid(),
    time: fc.date({ min: new Date(0), max: new Date(4e12), noInvalidDate: true }),
    list: fc.shuffledSubarray([1, 2, 3], { minLength: 3 }),
  });
  const stateOf = ({ id, uid, time, list }) => {
    const metadata = { namespace: id, uid, resourceVersion: uid, labels: { [`hold-${uid}`]: `${id}/x` } };
    return capture([thing(`${id}-x`, { status: { since: time.toISOString(), list } }, metadata)], { runId: id });
  };
  fc.assert(
    fc.property(run, run, (one, other) => {
      const clean = stateOf(one);
      expect(compareStates(stateOf(other), { first: clean, second: clean, mask: learnMask(clean, clean) })).toEqual([]);
    }),
    { seed: 1 },
  );
});

test('a value that differs between the clean runs may be anything, but must be there', () => {
  const [first, second, third] = ['a', 'b', 'c'].map((id) => [thing('x', { id })]);
  expect(differences(third, first, second)).toEqual([]);
  expect(differences([thing('x')], first, second)).toEqual(['Thing <run>/x: id is unset, not "a"']);
  expect(differences(third, first)).toEqual(['Thing <run>/x: id is "c", not "a"']);
  expect(differences(third, first, first, { ignoreFields: ['id'] })).toEqual([]);
});

test("a workload's rollout history is not compared, and its spec is", () => {
  const deployment = (revision, replicas = 1, apiVersion = 'apps/v1') => [
    thing(
      'x',
      { apiVersion, kind: 'Deployment', spec: { replicas }, status: { collisionCount: revision } },
      { annotations: { 'deployment.kubernetes.io/revision': `${revision}` } },
    ),
  ];
  expect(differences(deployment(2), deployment(1))).toEqual([]);
  expect(differences(deployment(1, 2), deployment(1))).toEqual(['Deployment.apps <run>/x: spec.replicas is 2, not 1']);
  expect(differences(deployment(2, 1, 'rig.test/v1'), deployment(1, 1, 'rig.test/v1'))).toHaveLength(2);
});

test.for([
  [(list) => ({ status: { history: list } }), 0],
  [(list) => ({ status: { sync: { revisionHistory: list } } }), 0],
  [(list) => ({ status: { history: list.length } }), 1],
  [(list) => ({ status: { inventory: list } }), 1],
  [(list) => ({ spec: { history: list } }), 1],
])('only a list of past attempts in the status may grow with a fault: %#', ([fields, count]) => {
  expect(differences([thing('x', fields(['failed', 'ok']))], [thing('x', fields(['ok']))])).toHaveLength(count);
});

test('objects with random names are counted', () => {
  const [first, second] = [[thing('x-1')], [thing('x-2')]];
  expect(differences([thing('x-3')], first, second)).toEqual([]);
  expect(differences([thing('x-3'), thing('x-4')], first, second)).toEqual([
    'Thing <run>/*: there are 2, and a clean run has 1',
  ]);
});

test.for([{}, { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: ['rig.test/hold'] }])(
  'one bug has one gist, whatever name the run made up: %j',
  (metadata) => {
    const expectation = { first: [], second: [], mask: learnMask([], []) };
    const [[one], [other]] = ['x-1', 'x-2'].map((name) =>
      compareStates(capture([thing(name, {}, metadata)]), expectation),
    );
    expect(one.text).not.toBe(other.text);
    expect(one.gist).toEqual(expect.any(String));
    expect(one.gist).toBe(other.gist);
  },
);

test.for([
  [{ status: { retryAt: '2026-01-01T00:01:00.000123+00:00' } }, 60_000],
  [{ metadata: { annotations: { progress: '{"delayed":"2026-01-01T00:00:30Z"}' } } }, 30_000],
  [{ status: { since: '2025-12-31T23:59:00Z', notAfter: '2026-04-01T00:00:00Z' } }, 0],
])('a time just ahead announces a retry: %j', ([fields, pause]) => {
  expect(announcedPause([thing('x', fields)], Date.parse('2026-01-01T00:00:00Z'))).toBe(pause);
});

test('two conditions cannot swap their statuses unnoticed', () => {
  const withStatuses = (ready, stalled) => [
    thing('x', {
      conditions: [
        { type: 'Ready', status: ready },
        { type: 'Stalled', status: stalled },
      ],
    }),
  ];
  expect(differences(withStatuses('False', 'True'), withStatuses('True', 'False'))).toHaveLength(2);
});

test('an owner that is dead differs from one that lives', () => {
  const ownedBy = (uid) => [thing('x', {}, { ownerReferences: [{ uid }] })];
  expect(differences(ownedBy(DEAD), ownedBy(DEAD.replaceAll('d', 'a')))).toEqual([
    'Thing <run>/x: metadata.ownerReferences.uid is "<uid of a deleted object>", not "<uid>"',
  ]);
});

test("a Secret's values are compared, and never shown", () => {
  const secret = (password) => [thing('x', { kind: 'Secret', data: { password } })];
  const [text] = differences(secret('hunter2'), secret('swordfish'));
  expect(text).toContain('data.password');
  expect(text).not.toMatch(/hunter2|swordfish/);
});

test('growth is a runaway only if it is steady, and passes what a clean run holds', () => {
  const states = (...counts) =>
    counts.map((length) => capture(Array.from({ length }, (_, index) => thing(`x${index}`))));
  expect(findRunaways(states(1, 2, 3, 4), states(0, 1))).toMatchObject([{ problem: 'runaway' }]);
  expect(findRunaways(states(1, 2, 3, 4), states(0, 4))).toEqual([]);
  expect(findRunaways(states(2, 2, 2, 2), states(0, 1))).toEqual([]);
});

test('in a teardown, a field may be back where it began, and nowhere else', () => {
  const [initial, clean, back, wrong] = [0, 1, 0, 2].map((users) => capture([thing('site', { status: { users } })]));
  const expectation = { first: clean, second: clean, mask: learnMask(clean, clean) };
  expect(compareStates(back, { ...expectation, initial })).toEqual([]);
  expect(compareStates(back, expectation)).toHaveLength(1);
  expect(compareStates(wrong, { ...expectation, initial })).toHaveLength(1);
});
