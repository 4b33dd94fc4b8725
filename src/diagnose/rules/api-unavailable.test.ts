import { expect, test } from 'vitest';
import { scanned, why } from '../../../test/support/graph.ts';
import { BACKEND, condition, deleted, namespace, unavailableApi, withConditions } from '../../../test/support/world.ts';
import { refOf } from '../../model/ref.ts';

const api = unavailableApi('v1.extra.test');
const UNAVAILABLE = { cause: 'api-unavailable', confidence: 'certain', culprit: 'APIService v1.extra.test' };

test.each([
  [
    'was uninstalled',
    [],
    { repairs: [{ type: 'remove-api-service', apiService: refOf(api) }], commands: ['unmoor fix namespace/shop'] },
  ],
  ['is installed', BACKEND, { repairs: [], commands: ['kubectl describe deployment/checker -n hooks'] }],
  [
    'is a Service that selects nothing',
    BACKEND.slice(0, 1),
    { repairs: [], commands: ['kubectl describe service/gate -n hooks'] },
  ],
  ['has lost only its Service', BACKEND.slice(1), { repairs: [] }],
])('any terminating namespace waits for an API whose backend %s', async (_, backend, expected) => {
  expect(await why(deleted(namespace('shop')), [api, ...backend])).toMatchObject([
    { ...UNAVAILABLE, object: 'Namespace shop', ...expected },
  ]);
});

test('it is a finding before any namespace is stuck', async () => {
  const expected = [{ ...UNAVAILABLE, object: 'APIService v1.extra.test' }];
  expect(await scanned([api])).toMatchObject(expected);
  expect(await why(api)).toMatchObject(expected);
});

test('a scan blames it once, for the namespaces that wait', async () => {
  const waiting = ['shop', 'park'].map((name) => deleted(namespace(name)));
  expect(await scanned([api, ...waiting])).toMatchObject([{ ...UNAVAILABLE, object: 'Namespace park', count: 2 }]);
});

test.each([
  ['is available', withConditions(api, condition('Available', 'True'))],
  ['is served by the API server itself', { ...api, spec: {} }],
])('an API that %s is none', async (_, other) => {
  expect(await scanned([other])).toEqual([]);
});
