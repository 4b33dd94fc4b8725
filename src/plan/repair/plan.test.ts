import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bundledCatalogue } from '../../catalogue/bundled.ts';
import { Graph } from '../../graph/graph.ts';
import { refOf } from '../../model/ref.ts';
import { contentsOfDump, snapshotOf } from '../../read/dump.ts';
import { planRepair } from './plan.ts';

const FINALIZER = 'example.com/cleanup';
const FRESH = { changes: 0, tried: new Set(), treated: new Map(), nudged: new Map(), quietFor: 0, isOverdue: false };

function object(apiVersion, kind, name, metadata = {}) {
  return { apiVersion, kind, metadata: { namespace: 'shop', name, uid: `uid-${name}`, ...metadata }, spec: {} };
}

function widget(name, isTerminating = true) {
  const deletionTimestamp = isTerminating ? '2026-01-01T00:00:00Z' : undefined;
  return object('example.com/v1', 'Widget', name, { finalizers: [FINALIZER], deletionTimestamp });
}

function diagnosis(cause, subject, ...repairs) {
  const advice = repairs.map((repair) => ({ summary: '', repair }));
  return { cause, confidence: 'certain', finalizer: FINALIZER, objects: [subject], chain: [], evidence: [], advice };
}

function plan(others, diagnoses, { options = {}, history = {} } = {}) {
  const objects = [...others, ...diagnoses.flatMap((it) => it.objects)];
  const documents = objects.map((value) => ({ value, position: { file: 'dump' } }));
  const [target] = diagnoses[0].objects;
  return planRepair(new Graph(snapshotOf([contentsOfDump(documents)], 0), bundledCatalogue), {
    targets: [{ state: target.metadata.deletionTimestamp ? 'terminating' : 'alive', target, diagnoses }],
    diagnoses,
    options: { force: false, finalizers: [], ...options },
    records: { removed: new Map(), appliedReplicas: new Map() },
    history: { ...FRESH, ...history },
  });
}

const stepsNow = ({ next }) => next.waves?.flat() ?? [];
const operator = object('apps/v1', 'Deployment', 'operator');
const scaledDown = (workload) =>
  diagnosis('controller-down', widget('w'), { type: 'scale-up', workload: refOf(workload) });

test('--force releases exactly what is proven, terminating and not data, and only when no blocker is left', () => {
  const stuck = fc.record({
    cause: fc.constantFrom('controller-gone', 'cleanup-failing', 'dependency-missing', 'unknown'),
    loss: fc.constantFrom('none', 'cluster', 'external', 'data'),
    proven: fc.boolean(),
    isTerminating: fc.boolean(),
  });
  const property = fc.property(
    fc.array(stuck, { minLength: 1 }),
    fc.boolean(),
    fc.boolean(),
    (cases, force, isBlocked) => {
      const diagnoses = cases.map(({ cause, loss, proven, isTerminating }, index) =>
        diagnosis(cause, widget(`w${index}`, isTerminating), { type: 'release', finalizer: FINALIZER, loss, proven }),
      );
      const result = plan([operator], [...diagnoses, ...(isBlocked ? [scaledDown(operator)] : [])], {
        options: { force },
      });
      const released = stepsNow(result).flatMap(({ action, object }) =>
        action === 'release' ? object.metadata.name : [],
      );
      const deserving = cases.flatMap(({ cause, loss, proven, isTerminating }, index) =>
        cause === 'controller-gone' && proven && isTerminating && loss !== 'data' ? `w${index}` : [],
      );
      expect(released).toEqual(force && !isBlocked ? deserving : []);
    },
  );
  fc.assert(property, { seed: 3, numRuns: 100 });
});

test.for([
  ['scale-up', 'controller-down', { quietFor: 60_000 }, 'wait'],
  ['scale-up', 'unknown', { quietFor: 60_000 }, 'wait'],
  ['scale-up', 'unknown', { isOverdue: true }, 'repair'],
  ['remove-webhook', 'unknown', { quietFor: 1000 }, 'wait'],
  ['remove-webhook', 'unknown', { quietFor: 60_000 }, 'repair'],
  ['remove-webhook', 'in-progress', { quietFor: 60_000 }, 'wait'],
  ['remove-webhook', 'controller-gone', {}, 'repair'],
  ['restore', 'cleanup-failing', { quietFor: 1000 }, 'wait'],
])('a named release after %s, on %s, with %o: %s', ([treatment, cause, times, move]) => {
  const history = { changes: 1, treated: new Map([['uid-w', treatment]]), nudged: new Map([['uid-w', 1]]), ...times };
  const { next } = plan([], [diagnosis(cause, widget('w'))], { options: { finalizers: [FINALIZER] }, history });
  expect(next.type).toBe(move);
});

test.each([
  [false, 'stop'],
  [true, 'wait'],
])('a deletion that moves by itself, in a run that has been waiting: %s', (isWaiting, move) => {
  const moving = { ...diagnosis('in-progress', widget('w')), finalizer: undefined };
  expect(plan([], [moving], { history: { isWaiting } }).next.type).toBe(move);
});

test('data is detached before a controller starts, if the plan counts on that for a later release', () => {
  const ownerReferences = [{ apiVersion: 'example.com/v1', kind: 'Widget', name: 'w', uid: 'uid-w' }];
  const data = object('v1', 'PersistentVolumeClaim', 'data', { ownerReferences });
  const repair = plan([operator, data], [scaledDown(operator)], { options: { finalizers: [FINALIZER] } });
  expect(
    stepsNow(repair)
      .map(({ action }) => action)
      .slice(0, 2),
  ).toEqual(['detach', 'scale']);
});

test('a controller comes back at the size on record, and otherwise with one replica', () => {
  const rollout = (revision, replicas) =>
    object('apps/v1', 'ReplicaSet', `operator-${revision}`, {
      ownerReferences: [{ apiVersion: 'apps/v1', kind: 'Deployment', name: 'operator', uid: 'uid-operator' }],
      annotations: {
        'deployment.kubernetes.io/revision': String(revision),
        'deployment.kubernetes.io/desired-replicas': String(replicas),
      },
    });
  const noting = (count) =>
    object('apps/v1', 'Deployment', 'operator', { annotations: { 'downscaler/original-replicas': count } });
  const sizeOf = (workload, ...others) => stepsNow(plan([workload, ...others], [scaledDown(workload)]))[0].replicas;
  expect(sizeOf(operator)).toBe(1);
  expect(sizeOf(operator, rollout(9, 5), rollout(10, 3), rollout(11, 0))).toBe(3);
  expect(sizeOf(noting('4'), rollout(1, 2))).toBe(4);
  for (const nonsense of ['0', '-1', '1.5', 'many']) expect(sizeOf(noting(nonsense))).toBe(1);
});

test.for([
  [{ labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } }, 'Flux'],
  [{ managedFields: [{ manager: 'argocd-controller' }] }, 'Argo CD'],
  [{}, undefined],
])('a repair to an object with %o may be undone by %s', ([metadata, tool]) => {
  const workload = object('apps/v1', 'Deployment', 'operator', metadata);
  const { warnings } = plan([workload], [scaledDown(workload)]);
  expect(warnings.flatMap((warning) => /^(.*) manages .*may undo/.exec(warning)?.[1] ?? [])[0]).toBe(tool);
});

test('a claim of a finished Pod is detached before the Pod is removed', () => {
  const pod = object('v1', 'Pod', 'job');
  const claim = object('v1', 'PersistentVolumeClaim', 'data', { ownerReferences: [refOf(pod)] });
  const found = diagnosis('in-use', widget('w'), { type: 'remove-finished-pod', pod: refOf(pod) });
  const { waves } = plan([pod, claim], [found]).next;
  expect(waves.map((steps) => steps.map(({ action }) => action))).toEqual([['detach'], ['delete'], []]);
});

test.for([
  ['kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'finalizers.fluxcd.io', 'kustomize-controller', 'release'],
  ['kafka.strimzi.io/v1', 'KafkaTopic', 'strimzi.io/topic-operator', 'strimzi-topic-operator', 'release'],
  ['keda.sh/v1', 'ScaledObject', 'finalizer.keda.sh', 'keda-operator', 'scale'],
])(
  'a stopped controller is not started to destroy what --finalizer would keep: %s',
  ([api, kind, finalizer, name, first]) => {
    const metadata = { ...widget('w').metadata, finalizers: [finalizer] };
    const subject = { ...object(api, kind, 'w', metadata), spec: { prune: true } };
    const stopped = { ...object('apps/v1', 'Deployment', name), spec: { replicas: 0 } };
    const found = { ...scaledDown(stopped), finalizer, objects: [subject] };
    expect(stepsNow(plan([stopped], [found], { options: { finalizers: [finalizer] } }))[0].action).toBe(first);
  },
);

test('a protected blocker is left alone', () => {
  const pod = object('v1', 'Pod', 'job', { labels: { 'unmoor.dev/protect': 'true' } });
  const result = plan([pod], [diagnosis('in-use', widget('w'), { type: 'remove-finished-pod', pod: refOf(pod) })]);
  expect(result).toMatchObject({ next: { type: 'stop' }, undone: [{ reason: 'labelled unmoor.dev/protect=true' }] });
});

test.each([
  [undefined, ['release']],
  [true, []],
])('--force on a proven release, where isHunch is %s, takes the steps %j', (isHunch, actions) => {
  const release = { type: 'release', finalizer: FINALIZER, loss: 'external', proven: true };
  const result = plan([], [{ ...diagnosis('controller-gone', widget('w'), release), isHunch }], {
    options: { force: true },
  });
  expect(stepsNow(result).map(({ action }) => action)).toEqual(actions);
});
