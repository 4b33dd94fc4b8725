// The webhook in trouble: crowded by large rulings, flooded with bodies, and frozen.

import { once } from 'node:events';
import { request } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../src/kube/errors.ts';
import { builtin } from '../src/model/builtins.ts';
import { PROTECT_LABEL } from '../src/model/conventions.ts';
import { recordsAt, stringAt } from '../src/model/fields.ts';
import type { Manifest } from '../src/model/object.ts';
import { type ControlPlane, startControlPlane } from '../src/testing/control-plane.ts';
import { peakMemory, timeWork } from './support/command.ts';
import { type Guard, startGuard } from './support/guard.ts';
import { createMany } from './support/objects.ts';
import { announce, type Figure, printFigures, sizeFlags } from './support/results.ts';

const ROUNDS = 5;
const LARGE_RULINGS = 6;
const FAIL_OPEN = 'apiserver_admission_webhook_fail_open_count';

export async function run(args: string[]): Promise<void> {
  const { objects, connections, deletes } = sizeFlags(args, { objects: 5000, connections: 200, deletes: 15 });
  const plane = await startControlPlane({ controllerManager: false });
  try {
    announce('filling the cluster');
    await plane.create(
      ...['large', 'vault', 'batch'].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
      configMap({ namespace: 'vault', name: 'keys', labels: { [PROTECT_LABEL]: 'true' } }),
    );
    const finalizers = ['bench.test/cleanup'];
    await createMany(plane, objects, (index) => ({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { namespace: 'large', name: `item${index}`, finalizers },
      imagePullSecrets: [{ name: 'registry' }],
    }));
    await plane.create({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'large', name: 'registry' } });
    await createMany(plane, deletes, (index) => configMap({ namespace: 'batch', name: `item${index}` }));
    const guard = await startGuard(plane, ['rbac.secrets=true']);
    try {
      const figures = [await crowded(plane, guard), await flooded(plane, guard, connections)];
      printFigures('webhook', [...figures.flat(), await frozen(plane, guard, deletes)]);
    } finally {
      await guard.stop();
    }
  } finally {
    await plane.stop();
  }
}

function configMap(metadata: Manifest['metadata']): Manifest {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata };
}

async function isRefused({ client }: ControlPlane, namespace: string): Promise<boolean> {
  try {
    await client.request({ method: 'DELETE', path: `/api/v1/namespaces/${namespace}`, body: { dryRun: ['All'] } });
    return false;
  } catch (error) {
    if (hasStatus(error, 403)) return true;
    throw error;
  }
}

async function crowded(plane: ControlPlane, { metric }: Guard): Promise<Figure[]> {
  announce('crowding it');
  let passed = 0;
  let slowest = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const large = Array.from({ length: LARGE_RULINGS }, () => isRefused(plane, 'large'));
    await sleep(50);
    const seconds = await timeWork(async () => (await isRefused(plane, 'vault')) || passed++);
    slowest = Math.max(slowest, seconds);
    await Promise.all(large);
  }
  const lines = String(await plane.client.request({ method: 'GET', path: '/metrics' })).split('\n');
  const failedOpen = lines.reduce((sum, it) => sum + (it.startsWith(FAIL_OPEN) ? Number(it.split(' ').at(-1)) : 0), 0);
  const unchecked = await metric('unmoor_admissions_total{decision="unchecked"}');
  return [
    {
      name: `Protected namespaces let through behind ${LARGE_RULINGS} large rulings`,
      value: passed,
      unit: '',
      atMost: 0,
    },
    { name: 'The slowest of those refusals', value: slowest * 1000, unit: ' ms' },
    { name: "Counted as unchecked, against the server's fail-opens", value: unchecked, unit: '', atLeast: failedOpen },
  ];
}

/** Each body comes with the token, is just under the largest allowed, and never ends. */
async function flooded(plane: ControlPlane, guard: Guard, connections: number): Promise<Figure[]> {
  announce('flooding it');
  const [webhook] = recordsAt(await plane.client.get(builtin.validatingWebhook, { name: 'unmoor-guard' }), 'webhooks');
  const url = `${stringAt(webhook, 'clientConfig.url')}?timeout=10s`;
  const ca = atob(stringAt(webhook, 'clientConfig.caBundle') ?? '');
  let isFlooding = true;
  const peak = peakMemory(guard.pid, () => isFlooding);
  const body = Buffer.alloc(6e6, ' ');
  const calls = Array.from({ length: connections }, () => request(url, { method: 'POST', ca, agent: false }));
  const answers = calls.map((call) =>
    once(
      call.on('error', () => {}),
      'response',
    ),
  );
  for (const call of calls) call.write(body);
  await Promise.allSettled(answers);
  for (const call of calls) call.destroy();
  isFlooding = false;
  return [{ name: `Peak memory with ${connections} bodies of 6 MB`, value: await peak, unit: ' MB', atMost: 512 }];
}

async function frozen(plane: ControlPlane, { pid }: Guard, deletes: number): Promise<Figure> {
  if (!pid) throw new Error('the guard is not running');
  announce('freezing it');
  process.kill(pid, 'SIGSTOP');
  try {
    const seconds = await timeWork(async () => {
      const { code, stderr } = await plane.kubectl(['delete', '--raw', '/api/v1/namespaces/batch/configmaps']);
      if (code !== 0) throw new Error(`the ConfigMaps were not deleted: ${stderr}`);
    });
    return {
      name: `Frozen, for each of ${deletes} deleted at once`,
      value: seconds / deletes,
      unit: ' s',
      atMost: 2.2,
    };
  } finally {
    process.kill(pid, 'SIGCONT');
  }
}
