import { describe, expect, test } from 'vitest';
import { scanned, why } from '../../../test/support/graph.ts';
import {
  ago,
  condition,
  deleted,
  HOUR,
  object,
  operator,
  ownedBy,
  pod,
  RUNNING,
  withConditions,
  withMetadata,
} from '../../../test/support/world.ts';

const quoting = (text) => expect.stringContaining(text);
const worker = (spec) => withConditions(object('Node', 'worker', { spec }), condition('Ready', 'True'));
const cordoned = worker({ unschedulable: true, providerID: 'aws:///eu/i-1' });
const set = object('StatefulSet', 'db/db');
const member = (name, { metadata, ...rest } = {}) =>
  ownedBy(pod(`db/${name}`, { metadata: { labels: { app: 'db' }, ...metadata }, ...rest }), set, { controller: true });
const UNREADY = { phase: 'Running', conditions: [condition('Ready', 'False')] };
const here = member('db-0');
const elsewhere = (status, nodeName = 'other') => member('db-1', { status, spec: { nodeName } });

function budget(spec, [currentHealthy, desiredHealthy, expectedPods], { name = 'db', ...status } = {}) {
  const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
  return object('PodDisruptionBudget.policy', `db/${name}`, {
    metadata: { generation: 2 },
    spec: { selector: { matchLabels: { app: 'db' } }, ...spec },
    status: { observedGeneration: 2, currentHealthy, desiredHealthy, expectedPods, disruptionsAllowed, ...status },
  });
}
const strict = budget({ maxUnavailable: 0 }, [1, 1, 1]);
const roomy = (name?) => budget({ minAvailable: 1 }, [2, 1, 2], { name });
const BY_BUDGET = { cause: 'drain-blocked', object: 'Node worker', culprit: 'PodDisruptionBudget db/db', repairs: [] };
const BY_POD = { ...BY_BUDGET, culprit: 'Pod db/db-0' };
const onOtherNode = (it) => (it.kind === 'Pod' ? { ...it, spec: { ...it.spec, nodeName: 'other' } } : it);
const evictions = (answer) => ({ reply: ({ evict }) => evict && { failure: undefined, ...answer } });
const refusal = (message) => evictions({ failure: { status: 429, message } });

describe('a budget', () => {
  const crashing = { ...UNREADY, containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] };
  const homeless = {
    phase: 'Pending',
    conditions: [condition('PodScheduled', 'False', { message: 'Insufficient cpu' })],
  };
  const failed = [condition('DisruptionAllowed', 'False', { reason: 'SyncFailed', message: 'no scale subresource' })];

  test.each([
    ['lets none be unavailable', [here, strict], 'can never', 'maxUnavailable: 0'],
    ['needs the only replica', [here, budget({ minAvailable: 1 }, [1, 1, 1])], 'can never', 'minAvailable: 1'],
    ['rounds up to all', [here, elsewhere(RUNNING), budget({ minAvailable: '60%' }, [2, 2, 2])], 'can never', '60%'],
    ['has an empty selector', [here, budget({ selector: {}, maxUnavailable: '0%' }, [1, 1, 1])], 'can never', '0%'],
    [
      'misses a replica that crashes',
      [here, elsewhere(crashing), budget({ minAvailable: 1 }, [1, 1, 2])],
      'while Pod db/db-1',
      'other: CrashLoopBackOff',
    ],
    [
      'misses one with no Node',
      [here, elsewhere(homeless, ''), budget({ maxUnavailable: 1 }, [1, 1, 2])],
      'while Pod db/db-1',
      'Insufficient cpu',
    ],
    [
      'keeps an unready Pod while it is short',
      [member('db-0', { status: UNREADY }), budget({ maxUnavailable: 1 }, [0, 0, 1])],
      'while Pod db/db-0',
      'not ready',
    ],
    [
      'misses a replica that was never made',
      [here, budget({ maxUnavailable: 1 }, [1, 1, 2])],
      'more ready Pods',
      'currentHealthy: 1',
    ],
    [
      'cannot count',
      [here, budget({ maxUnavailable: 1 }, [0, 0, 0], { conditions: failed })],
      'cannot count',
      'no scale',
    ],
    [
      'has not been observed',
      [here, elsewhere(RUNNING), budget({ minAvailable: 1 }, [2, 1, 2], { observedGeneration: 1 })],
      'older than its spec',
      'disruptionsAllowed: 1',
    ],
    ['shares a Pod with another', [here, roomy(), roomy('twin')], 'db and twin', 'several budgets'],
  ])('that %s blocks the drain', async (_, others, summary, evidence) => {
    const expected = [{ ...BY_BUDGET, confidence: 'likely', summary: quoting(summary), evidence: quoting(evidence) }];
    expect(await why(cordoned, [set, ...others])).toMatchObject(expected);
    expect(await scanned([cordoned, set, ...others])).toMatchObject(expected);
  });

  test.each([
    ['has room', [here, roomy()]],
    ['has no selector', [here, budget({ selector: undefined, maxUnavailable: 0 }, [0, 0, 0])]],
    ['covers a Pod that is pending', [member('db-0', { status: { phase: 'Pending' } }), strict, roomy('twin')]],
    ['covers a Pod that has finished', [member('db-0', { status: { phase: 'Failed' } }), strict]],
    [
      'covers a static Pod',
      [member('db-0', { metadata: { annotations: { 'kubernetes.io/config.mirror': 'x' } } }), strict],
    ],
    ['is met without an unready Pod', [member('db-0', { status: UNREADY }), budget({ minAvailable: 1 }, [1, 1, 2])]],
    [
      'always lets an unready Pod go',
      [
        member('db-0', { status: UNREADY }),
        budget({ minAvailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' }, [0, 1, 1]),
      ],
    ],
  ])('that %s does not', async (_, others) => {
    expect(await why(cordoned, [set, ...others])).toEqual([]);
    expect(await scanned([cordoned, set, ...others])).toEqual([]);
  });

  test('is no problem while nobody drains the Node', async () => {
    expect(await why(worker({}), [set, here, strict])).toEqual([]);
  });

  test('a scan gives a drain its time, and why does not', async () => {
    const fresh = worker({
      unschedulable: true,
      taints: [{ key: 'node.kubernetes.io/unschedulable', timeAdded: ago(60) }],
    });
    const spent = budget({ minAvailable: 1 }, [1, 1, 2], { conditions: [condition('DisruptionAllowed', 'False')] });
    for (const [node, ...others] of [
      [fresh, set, here, strict],
      [cordoned, set, here, elsewhere(UNREADY), spent],
    ]) {
      expect(await scanned([node, ...others])).toEqual([]);
      expect(await scanned([node, ...others], { stuckAfter: 30_000 })).toMatchObject([BY_BUDGET]);
      expect(await why(node, others)).toMatchObject([BY_BUDGET]);
    }
  });
});

describe('a dry run', () => {
  const VIOLATION = refusal("Cannot evict pod as it would violate the pod's disruption budget.");
  const DENIAL = refusal('admission webhook "migrate.test" denied the request: migrate it first');

  test.each([
    ['confirms a budget', [strict], VIOLATION, [{ ...BY_BUDGET, confidence: 'certain' }]],
    ['overrules one that has recovered', [strict], evictions({ allowed: true }), []],
    ['finds one that cannot be read', [strict], { ...VIOLATION, unreadable: ['PodDisruptionBudget'] }, [BY_POD]],
    ['finds a webhook', [], DENIAL, [{ ...BY_POD, evidence: quoting('migrate.test') }]],
    ['that a webhook answers does not hide a budget', [strict], DENIAL, [BY_BUDGET, BY_POD]],
    ['that is throttled shows nothing', [], refusal('Too many requests, please try again later.'), []],
  ])('%s', async (_, others, circumstances, expected) => {
    expect(await why(cordoned, [set, here, ...others], circumstances)).toMatchObject(expected);
  });

  test('is shared by the like Pods of a controller', async () => {
    const tried = [];
    const reply = (read) => read.evict && void tried.push(read.name);
    const findings = await why(cordoned, [set, here, member('db-1'), strict], { reply });
    expect([findings[0].summary, tried]).toEqual([quoting('2 Pods in db'), ['db-0']]);
  });
});

describe('a Pod', () => {
  const KARPENTER = 'karpenter.sh/termination';
  const karpenter = operator('kube-system/karpenter', { rule: { apiGroups: ['*'], resources: ['*'] } }).map(
    onOtherNode,
  );
  const marked = (key, value) =>
    member('db-0', { metadata: { annotations: { [key]: value } }, status: { ...RUNNING, startTime: ago(HOUR) } });
  const undisturbed = (value) => marked('karpenter.sh/do-not-disrupt', value);
  const tolerant = member('db-0', { spec: { tolerations: [{ operator: 'Exists' }] } });

  test.each([
    ['with no controller', [pod('db/db-0')], true, false],
    ["with Karpenter's mark", [undisturbed('true')], true, true],
    ['whose mark is off', [undisturbed('false')], false, false],
    ['whose mark still runs', [undisturbed('2h')], true, true],
    ['whose mark has run out', [undisturbed('30m')], false, false],
    ["with the autoscaler's mark", [marked('cluster-autoscaler.kubernetes.io/safe-to-evict', 'false')], true, false],
    ['that tolerates every taint, under a budget', [tolerant, strict], true, false],
  ])('%s', async (_, others, stopsAnyone, stopsKarpenter) => {
    const isBlocked = async (node) =>
      (await why(node, [set, ...others, ...karpenter])).some(({ cause }) => cause === 'drain-blocked');
    expect([await isBlocked(cordoned), await isBlocked(deleted(cordoned, [KARPENTER]))]).toEqual([
      stopsAnyone,
      stopsKarpenter,
    ]);
  });

  test('that is stuck is the next link, and its release is asked of the Pod', async () => {
    const stuck = deleted(here, ['nobody.test/x']);
    expect(await why(cordoned, [set, stuck])).toMatchObject([
      {
        object: 'Pod db/db-0',
        chain: ['Node worker'],
        commands: [quoting('kubectl get'), 'unmoor fix pod/db-0 -n db --finalizer nobody.test/x'],
      },
    ]);
  });

  test('is only a lead while nothing shows that the finalizer drains', async () => {
    expect(await why(deleted(worker({}), ['nobody.test/x']), [set, here, strict])).toMatchObject([
      { ...BY_BUDGET, confidence: 'possible' },
      { cause: 'unknown', repairs: [{ type: 'release' }] },
    ]);
  });
});

describe('a Machine', () => {
  const machine = (providerID = 'aws:///eu/i-1') =>
    deleted(
      object('Machine.cluster.x-k8s.io', 'fleet/m', { spec: { providerID }, status: { nodeRef: { name: 'worker' } } }),
      ['machine.cluster.x-k8s.io'],
    );
  const labelled = (value) => withMetadata(here, { labels: { app: 'db', 'cluster.x-k8s.io/drain': value } });
  const chain = ['Machine fleet/m'];
  const manager = operator('capi/capi-controller-manager', {
    rule: { apiGroups: ['cluster.x-k8s.io'], resources: ['*'] },
  }).map(onOtherNode);
  const SILENT = { cause: 'unknown', object: 'Machine fleet/m' };

  test.each([
    ['waits for the budget on its Node', machine(), [cordoned, here, strict], { ...BY_BUDGET, chain }],
    ['waits for a Pod that is to complete', machine(), [cordoned, labelled('wait-completed')], { ...BY_POD, chain }],
    ['does not wait for one that it skips', machine(), [cordoned, labelled('skip'), strict], SILENT],
    ['evicts a Pod with no controller', machine(), [cordoned, pod('db/bare')], SILENT],
    ['has not begun to drain', machine(), [worker({}), here, strict], SILENT],
  ])('%s', async (_, target, others, expected) => {
    expect(await why(target, [set, ...manager, ...others])).toMatchObject([expected]);
    expect(await scanned([target, set, ...manager, ...others])).toMatchObject([expected]);
  });

  test("of another cluster does not wait for its Node's namesake", async () => {
    expect(await why(machine('aws:///us/i-2'), [set, ...manager, cordoned, here, strict])).toMatchObject([SILENT]);
  });
});

test('a Pod with an emptyDir volume may be what kubectl drain stopped at, and is no matter for a scan', async () => {
  const cache = member('db-0', { spec: { volumes: [{ name: 'cache', emptyDir: {} }] } });
  expect(await why(cordoned, [set, cache])).toMatchObject([
    { ...BY_POD, confidence: 'possible', commands: [quoting('--delete-emptydir-data')] },
  ]);
  expect(await why(cordoned, [set, cache, strict])).toMatchObject([BY_BUDGET]);
  expect(await scanned([cordoned, set, cache])).toEqual([]);
});

describe('an attached volume', () => {
  const ATTACHER = 'external-attacher/disk-test';
  const volume = object('PersistentVolume', 'disk', { spec: { claimRef: { namespace: 'db', name: 'data' } } });
  const attachment = object('VolumeAttachment.storage.k8s.io', 'csi-1', {
    spec: { attacher: 'disk.test', nodeName: 'worker', source: { persistentVolumeName: 'disk' } },
  });
  const user = member('db-0', { spec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] } });
  const lost = withConditions(worker({}), condition('Ready', 'Unknown'));

  test.each([
    ['of a Pod that can be evicted', [attachment, user], []],
    ['of a Pod that cannot', [attachment, user, strict], [{ ...BY_BUDGET, evidence: quoting('volume disk stays') }]],
    ['that no Pod uses', [attachment], [{ cause: 'drain-blocked', culprit: 'VolumeAttachment csi-1' }]],
    [
      'that will not detach',
      [deleted(attachment, [ATTACHER])],
      [{ object: 'VolumeAttachment csi-1', chain: ['Node worker'] }],
    ],
  ])('%s, on a cordoned Node', async (_, others, expected) => {
    expect(await why(cordoned, [set, volume, ...others])).toMatchObject(expected);
  });

  test.each([
    ['of a Pod that may still run', [attachment, user], []],
    ['that no Pod uses', [attachment], [{ cause: 'node-unreachable', object: 'VolumeAttachment csi-1' }]],
    ['that will not detach', [deleted(attachment, [ATTACHER])], [{ object: 'VolumeAttachment csi-1' }]],
  ])('%s, on a lost Node', async (_, others, expected) => {
    expect(await why(lost, [set, volume, ...others])).toMatchObject(expected);
  });

  test('is not called unused while Pods cannot be read', async () => {
    expect(await why(cordoned, [volume, attachment], { unreadable: ['Pod'] })).toEqual([]);
  });

  const ON_NODE = { object: 'VolumeAttachment csi-1', culprit: 'Node worker', chain: ['PersistentVolume disk'] };
  test.each([
    [
      'is ready',
      [attachment, worker({}), user],
      { cause: 'in-use', evidence: quoting('Node worker, for Pod db/db-0') },
    ],
    [
      'is lost',
      [attachment, lost],
      { ...ON_NODE, cause: 'node-unreachable', commands: [quoting('describe'), quoting('taint')] },
    ],
    [
      'is gone',
      [attachment],
      { ...ON_NODE, cause: 'node-unreachable', commands: ['kubectl delete volumeattachment/csi-1'] },
    ],
    ['is gone, while its driver is silent', [deleted(attachment, [ATTACHER])], { ...ON_NODE, cause: 'unknown' }],
  ])('that was deleted leads to a Node that %s', async (_, others, expected) => {
    expect(await why(deleted(volume, [ATTACHER]), [set, ...others])).toMatchObject([expected]);
  });
});
