import { describe, expect, test } from 'vitest';
import { scanned, why } from '../../test/support/graph.ts';
import {
  deleted,
  namespace,
  object,
  ofRelease,
  stuck,
  unavailableApi,
  webhook,
  workload,
} from '../../test/support/world.ts';

const MARKS = {
  labels: { 'app.kubernetes.io/managed-by': 'Helm', 'example.com/system': 'yes' },
  ...ofRelease('r'),
};
const reply = ({ op }) =>
  op === 'probe' && { failure: { status: 500, message: 'failed calling webhook "check.warden.io"' } };

/** Each is called through a Service that does not exist. */
const CALLERS = {
  'remove-webhook': (service, others, options) =>
    why(stuck(), [webhook('check.warden.io', { service, metadata: MARKS }), ...others], { reply, ...options }),
  'remove-api-service': (service, others, options) =>
    scanned([unavailableApi('v3.projectwarden.org', service, MARKS), ...others], options),
};

describe.each(Object.keys(CALLERS))('%s', (repair) => {
  async function judge(home, others, options?) {
    const account = object('ServiceAccount', `${home}/default`);
    const [{ repairs, evidence }] = await CALLERS[repair](
      { namespace: home, name: 'gate-api' },
      [account, ...others],
      options,
    );
    return { repairs: repairs.map(({ type }) => type), said: evidence };
  }

  test.each([
    ['any Deployment', 'policy', workload('Deployment', 'policy/controller-manager')],
    ['one at zero replicas', 'policy', workload('Deployment', 'policy/x', { replicas: 0 })],
    ['a bare ReplicaSet', 'policy', workload('ReplicaSet', 'policy/x')],
    ['a bare Pod', 'policy', workload('Pod', 'policy/x')],
    ["a word of the Service's", 'kube-system', workload('DaemonSet', 'kube-system/gate-apiserver')],
    ["a word of the caller's, in an image", 'kube-system', workload('Pod', 'kube-system/x', { image: 'a/warden:1' })],
    ['a label', 'kube-system', workload('Deployment', 'kube-system/x', { labels: { 'example.com/system': 'yes' } })],
    ['a release', 'default', workload('Deployment', 'default/x', { metadata: ofRelease('r') })],
  ])('is not offered with %s', async (_, home, left) => {
    expect(await judge(home, [left])).toEqual({
      repairs: [],
      said: expect.stringContaining(`${left.metadata.name} could be its backend`),
    });
  });

  test.each(['Deployment', 'ReplicaSet', 'Pod'])('is not offered while no %s can be read', async (kind) => {
    expect(await judge('policy', [], { unreadable: [kind] })).toEqual({
      repairs: [],
      said: expect.stringContaining('could not all be read'),
    });
  });

  test.each([
    ['an empty namespace', 'policy', [workload('Deployment', 'elsewhere/gate')]],
    ['a finished Pod', 'policy', [workload('Pod', 'policy/gate', { status: { phase: 'Succeeded' } })]],
    ['a terminating namespace', 'policy', [workload('Deployment', 'policy/gate'), deleted(namespace('policy'))]],
    [
      'only strangers in a shared namespace',
      'kube-system',
      [workload('Deployment', 'kube-system/coredns', { labels: { 'app.kubernetes.io/managed-by': 'Helm' } })],
    ],
  ])('is offered with %s', async (_, home, left) => {
    expect((await judge(home, left)).repairs).toEqual([repair]);
  });
});
