import { describe, expect, test } from 'vitest';
import { ago, graphOf, object, workload } from '../../test/support/world.ts';
import { apisUnavailable } from '../diagnose/rules/api-unavailable.ts';
import { admissionBlocking } from '../diagnose/rules/webhook-blocking.ts';

const MARKS = {
  labels: { 'app.kubernetes.io/managed-by': 'Helm', 'example.com/system': 'yes' },
  annotations: { 'meta.helm.sh/release-name': 'r', 'meta.helm.sh/release-namespace': 'r' },
};
const victim = object('ConfigMap', 'shop/settings');
const GOING = { metadata: { deletionTimestamp: ago(60) } };

/** Each is called through a Service that does not exist. */
const CALLERS = {
  'remove-webhook'(service, others, options) {
    const rules = [{ apiGroups: ['*'], resources: ['*'], operations: ['*'] }];
    const webhooks = [{ name: 'check.warden.io', rules, clientConfig: { service } }];
    const configuration = object('ValidatingWebhookConfiguration', 'rules', { metadata: MARKS, webhooks });
    return admissionBlocking({ graph: graphOf([victim, configuration, ...others], options), object: victim });
  },
  'remove-api-service'(service, others, options) {
    const status = { conditions: [{ type: 'Available', status: 'False' }] };
    const api = object('APIService', 'v3.projectwarden.org', { metadata: MARKS, spec: { service }, status });
    return apisUnavailable(graphOf([api, ...others], options))[0];
  },
};

describe.each(Object.keys(CALLERS))('%s', (repair) => {
  function judge(namespace, others, options?) {
    const home = object('ServiceAccount', `${namespace}/default`);
    const { advice, evidence } = CALLERS[repair]({ namespace, name: 'gate-api' }, [home, ...others], options);
    return { repairs: advice.flatMap((each) => each.repair?.type ?? []), said: evidence.at(-1).text };
  }

  test.each([
    ['any Deployment', 'policy', workload('Deployment', 'policy/controller-manager')],
    ['one at zero replicas', 'policy', workload('Deployment', 'policy/x', { replicas: 0 })],
    ['a bare ReplicaSet', 'policy', workload('ReplicaSet', 'policy/x')],
    ['a bare Pod', 'policy', workload('Pod', 'policy/x')],
    ["a word of the Service's", 'kube-system', workload('DaemonSet', 'kube-system/gate-apiserver')],
    ["a word of the caller's, in an image", 'kube-system', workload('Pod', 'kube-system/x', { image: 'a/warden:1' })],
    ['a label', 'kube-system', workload('Deployment', 'kube-system/x', { labels: { 'example.com/system': 'yes' } })],
    ['a release', 'default', workload('Deployment', 'default/x', { metadata: { annotations: MARKS.annotations } })],
  ])('is not offered with %s', (_, namespace, left) => {
    expect(judge(namespace, [left])).toEqual({
      repairs: [],
      said: expect.stringContaining(`${left.metadata.name} could be its backend`),
    });
  });

  test.each(['Deployment', 'ReplicaSet', 'Pod'])('is not offered while no %s can be read', (kind) => {
    expect(judge('policy', [], { unreadable: [kind] })).toEqual({
      repairs: [],
      said: expect.stringContaining('could not all be read'),
    });
  });

  test.each([
    ['an empty namespace', 'policy', [workload('Deployment', 'elsewhere/gate')]],
    ['a finished Pod', 'policy', [workload('Pod', 'policy/gate', { status: { phase: 'Succeeded' } })]],
    [
      'a terminating namespace',
      'policy',
      [workload('Deployment', 'policy/gate'), object('Namespace', 'policy', GOING)],
    ],
    [
      'only strangers in a shared namespace',
      'kube-system',
      [workload('Deployment', 'kube-system/coredns', { labels: { 'app.kubernetes.io/managed-by': 'Helm' } })],
    ],
  ])('is offered with %s', (_, namespace, left) => {
    expect(judge(namespace, left).repairs).toEqual([repair]);
  });
});
