import { expect, test } from 'vitest';
import { ApiError, ConnectionError } from '../../kube/errors.ts';
import { builtin } from '../../model/builtins.ts';
import { refOf } from '../../model/ref.ts';
import { WatchedSnapshot } from '../cache/watched-snapshot.ts';
import { Confirmation } from './confirmation.ts';

const map = (name, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace: 'shop', name, uid: name, ...metadata },
});
const STUCK = { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: ['a.test/b'] };
const [first, second, culprit] = [map('first', STUCK), map('second', STUCK), map('culprit', { generation: 1 })];
const diagnosis = (fields) => ({ cause: 'unknown', chain: [], objects: [first], culprit: refOf(culprit), ...fields });

/** `live` is what the server has under each name, or the error that it gives. */
function watching(objects, live) {
  const resources = [
    { ...builtin.configMap, verbs: ['list', 'watch', 'delete'], versions: ['v1'], shortNames: [], categories: [] },
  ];
  const snapshot = new WatchedSnapshot({ source: 'cluster', server: '' }, 0, { resources, unavailable: [] });
  snapshot.setCurrent('ConfigMap', objects, () => false);
  const reads = [];
  const get = async (_, { name }) => {
    reads.push(name);
    if (live[name] instanceof Error) throw live[name];
    return live[name];
  };
  return { reads, confirmation: new Confirmation(snapshot, { get }, 1000) };
}

const CONVERSION = new ApiError(500, '', 'conversion webhook for a.test/v1, Kind=B failed: no endpoints');

test.for([
  ['all is as watched', {}, 1, 0],
  ['only a label has changed', { first: map('first', { ...STUCK, labels: { a: 'b' } }) }, 1, 0],
  ['the object exists and cannot be converted', { first: CONVERSION }, 1, 0],
  ['the object is gone', { first: undefined }, 0, 0],
  ['its name has a new holder', { first: map('first', { ...STUCK, uid: 'new' }) }, 0, 0],
  ['it waits for another finalizer', { first: map('first', { ...STUCK, finalizers: ['c.test/d'] }) }, 0, 0],
  ['the culprit has changed', { culprit: map('culprit', { generation: 2 }) }, 0, 0],
  ['the server does not answer', { first: new ConnectionError('timed out') }, 0, 1],
])('when %s', async ([_, changes, findings, gaps]) => {
  const { confirmation } = watching([first, culprit], { first, culprit, ...changes });
  const sifted = await confirmation.sift([diagnosis()]);
  expect([sifted.diagnoses.length, sifted.gaps.length, sifted.hasDoubts]).toEqual([findings, gaps, findings === 0]);
});

test('a culprit that the watch has missed is not called gone, and a watch that stays behind is a gap', async () => {
  const { confirmation } = watching([first], { first, culprit });
  expect(await confirmation.sift([diagnosis()])).toMatchObject({ diagnoses: [], gaps: [] });
  expect(await confirmation.sift([diagnosis()])).toMatchObject({ diagnoses: [], gaps: [{ resource: 'configmaps' }] });
});

test('a finding is read once, and stands as it was while a newcomer is in doubt', async () => {
  const { confirmation, reads } = watching([first, second, culprit], { first, culprit });
  const announced = diagnosis();
  await confirmation.sift([announced]);
  expect((await confirmation.sift([diagnosis({ objects: [first, second] })])).diagnoses).toEqual([announced]);
  expect(reads).toEqual(['first', 'culprit', 'second']);
});
