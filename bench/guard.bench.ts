// The guard on a large cluster: its memory, its CPU when idle, how soon it reports, and what it adds to a DELETE.

import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel } from '../src/kube/parallel.ts';
import { builtin } from '../src/model/builtins.ts';
import type { Manifest } from '../src/model/object.ts';
import type { Resource } from '../src/model/resource.ts';
import { counted } from '../src/model/wording.ts';
import { type ControlPlane, startControlPlane } from '../src/testing/control-plane.ts';
import { eventually } from '../src/testing/eventually.ts';
import { peakMemory, timeWork } from './support/command.ts';
import { type Metric, startGuard } from './support/guard.ts';
import { createMany, createNamespaces } from './support/objects.ts';
import { announce, type Figure, printFigures, sizeFlags } from './support/results.ts';

const GROUP = 'bench.test';
const FINALIZER = 'bench.test/cleanup';
const OPERATOR = 'bench-operator';
const STUCK_AFTER = 3;
const UNGUARDED = { unguarded: 'true' };
/** Namespaces labelled `unguarded` are the baseline. */
const VALUES = [
  'rbac.secrets=true',
  'webhook.namespaceSelector={"matchExpressions":[{"key":"unguarded","operator":"DoesNotExist"}]}',
];

export async function run(args: string[]): Promise<void> {
  const sizes = sizeFlags(args, { objects: 25_000, kinds: 250, namespaces: 100, deletes: 1000, idle: 20 });
  const plane = await startControlPlane({ controllerManager: false });
  try {
    announce('filling the cluster');
    await populate(plane, sizes);
    announce('starting the guard');
    const guard = await startGuard(plane, VALUES, `--stuck-after=${STUCK_AFTER}s`);
    const peak = peakMemory(guard.pid, guard.isRunning);
    const figures: Figure[] = [];
    let title: string;
    try {
      const [objects = 0, kinds = 0] = await Promise.all(
        ['objects', 'kinds'].map((what) => guard.metric(`unmoor_watched_${what}`)),
      );
      title = `guard: ${counted(objects, 'object')} of ${counted(kinds, 'kind')}`;
      figures.push({ name: 'Time until ready', value: guard.seconds, unit: ' s' });
      figures.push(await idleCpu(plane, guard.metric, sizes.idle));
      figures.push(...(await deleteLatency(plane, guard.metric, sizes.deletes)));
      figures.push(await namespaceRuling(plane));
      figures.push(await findingDelay(plane, guard.metric));
    } finally {
      await guard.stop();
    }
    printFigures(title, [{ name: 'Peak memory', value: await peak, unit: ' MB', atMost: 300 }, ...figures]);
  } finally {
    await plane.stop();
  }
}

/** A third Secrets, two thirds custom objects that refer to them. One custom object in ten has a finalizer. */
async function populate(plane: ControlPlane, sizes: Record<'objects' | 'kinds' | 'namespaces', number>): Promise<void> {
  const builtIn = (await plane.client.discover()).resources.filter(({ verbs }) => verbs.includes('watch')).length;
  const kinds = Array.from({ length: Math.max(1, sizes.kinds - builtIn + 4) }, (_, index) => `Part${index}`);
  await inParallel(kinds, 16, async (kind) => void (await plane.create(definition(kind))));
  const namespaces = await createNamespaces(plane, sizes.namespaces, 'team');
  await plane.create(...operator());
  await createMany(plane, namespaces.length * 3, (index) =>
    deployment(namespaces[index % namespaces.length], `app${index}`),
  );
  await createMany(plane, sizes.objects, (index): Manifest => {
    const group = Math.floor(index / 3);
    const metadata = {
      namespace: namespaces[group % namespaces.length],
      name: `item${index}`,
      labels: { app: `app-${group}` },
    };
    if (index % 3 === 0) return { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { value: 'x'.repeat(1024) } };
    return {
      apiVersion: `${GROUP}/v1`,
      kind: kinds[index % kinds.length] ?? '',
      metadata: { ...metadata, finalizers: group % 10 === 0 ? [FINALIZER] : undefined },
      spec: { secretRef: { name: `item${group * 3}` }, size: index, notes: `${index} `.repeat(50) },
    };
  });
}

function definition(kind: string): Manifest {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
}

function deployment(namespace: string | undefined, name: string, serviceAccountName?: string): Manifest {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { serviceAccountName, containers: [{ name: 'main', image: name }] } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { namespace, name },
    spec: { selector: { matchLabels: labels }, template },
  };
}

/** The controller of every finalizer, in a namespace of its own. */
function operator(): Manifest[] {
  const apiGroup = builtin.clusterRole.group;
  const account = { namespace: OPERATOR, name: OPERATOR };
  const head = { apiVersion: `${apiGroup}/v1`, metadata: { name: OPERATOR } };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: OPERATOR } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: account },
    { ...head, kind: 'ClusterRole', rules: [{ apiGroups: [GROUP], resources: ['*'], verbs: ['*'] }] },
    {
      ...head,
      kind: 'ClusterRoleBinding',
      roleRef: { apiGroup, kind: 'ClusterRole', name: OPERATOR },
      subjects: [{ kind: 'ServiceAccount', ...account }],
    },
    deployment(OPERATOR, OPERATOR, OPERATOR),
  ];
}

/** Idle as a real cluster is: ten Leases are renewed each second. */
async function idleCpu(plane: ControlPlane, metric: Metric, seconds: number): Promise<Figure> {
  announce('leaving it idle');
  const leases = await createMany(plane, 10, (index) => ({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { namespace: 'kube-node-lease', name: `node-${index}` },
  }));
  await sleep(10_000);
  const before = await metric('process_cpu_seconds_total');
  const elapsed = await timeWork(async () => {
    for (let second = 0; second < seconds; second++) {
      const body = { spec: { renewTime: new Date().toISOString().replace('Z', '000Z') } };
      const renewals = leases.map((lease) =>
        plane.client.patch(builtin.lease, { ...lease, resourceVersion: undefined }, { type: 'merge', body }),
      );
      await Promise.all([...renewals, sleep(1000)]);
    }
  });
  const value = (((await metric('process_cpu_seconds_total')) - before) / elapsed) * 100;
  return { name: 'CPU when idle, of one core', value, unit: '%', atMost: 2 };
}

/** The costliest ruling: the deletion concerns every object that has a finalizer. */
async function namespaceRuling(plane: ControlPlane): Promise<Figure> {
  let code = 0;
  const seconds = await timeWork(async () => {
    const request = { method: 'DELETE' as const, path: `/api/v1/namespaces/${OPERATOR}`, body: { dryRun: ['All'] } };
    code = await plane.client.request(request).then(
      () => 200,
      (error) => error.status,
    );
  });
  if (code !== 403) throw new Error(`deleting the operator's namespace got ${code} after ${seconds} s, and no refusal`);
  return { name: "Refusing the operator's namespace", value: seconds * 1000, unit: ' ms' };
}

async function findingDelay(plane: ControlPlane, metric: Metric): Promise<Figure> {
  announce('getting a deletion stuck');
  const manifest = { apiVersion: `${GROUP}/v1`, kind: 'Part0', metadata: { name: 'stuck', finalizers: [FINALIZER] } };
  if ((await metric('unmoor_findings')) > 0) throw new Error('the guard has findings in a healthy cluster');
  await plane.delete(...(await plane.create(manifest)));
  const deleted = Date.parse((await plane.get(manifest))?.metadata.deletionTimestamp ?? '');
  await eventually(async () => (await metric('unmoor_findings')) > 0, { what: 'the finding' });
  return {
    name: 'Finding after its threshold',
    value: (Date.now() - deleted) / 1000 - STUCK_AFTER,
    unit: ' s',
    atMost: 5,
  };
}

/** Guarded and unguarded deletes take turns, so that both meet the same noise. */
async function deleteLatency(plane: ControlPlane, metric: Metric, count: number): Promise<Figure[]> {
  announce('timing deletes');
  await plane.create(
    ...[{}, UNGUARDED].map((labels, side) => ({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: `side-${side}`, labels },
    })),
  );
  const watched = await metric('unmoor_watched_objects');
  const victims = await createMany(plane, count * 2, (index) => victim(index));
  await eventually(async () => (await metric('unmoor_watched_objects')) >= watched + count * 2);
  await sleep(3000);

  const times: [number[], number[]] = [[], []];
  for (const [index, metadata] of victims.entries()) {
    const resource: Resource = await plane.resourceOf(victim(index));
    times[index % 2]?.push(1000 * (await timeWork(() => plane.client.delete(resource, metadata))));
  }
  const judged = await metric('unmoor_admissions_total{decision="allowed"}');
  if (judged !== count) throw new Error(`the webhook ruled on ${judged} deletes, not on ${count}`);
  const at = (share: number): [number, number] =>
    times.map((side) => side.toSorted((a, b) => a - b)[Math.ceil(share * count) - 1] ?? 0) as [number, number];
  const [[guarded50, plain50], [guarded99, plain99]] = [at(0.5), at(0.99)];
  return [
    { name: 'Unguarded DELETE, median', value: plain50, unit: ' ms' },
    { name: 'Unguarded DELETE, 99th percentile', value: plain99, unit: ' ms' },
    { name: 'Guarded against it, median', value: guarded50 / plain50, unit: 'x' },
    { name: 'Guarded against it, 99th percentile', value: guarded99 / plain99, unit: 'x', atMost: 2 },
  ];
}

/** Pairs of ConfigMaps, custom objects and Deployments, in turn. */
function victim(index: number): Manifest {
  const metadata = { namespace: `side-${index % 2}`, name: `victim${index}` };
  const sort = Math.floor(index / 2) % 3;
  if (sort === 0) return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { key: 'value' } };
  if (sort === 1) return { apiVersion: `${GROUP}/v1`, kind: 'Part0', metadata, spec: { size: index } };
  return deployment(metadata.namespace, metadata.name);
}
