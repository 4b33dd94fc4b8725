// Installs, deletes and at once reinstalls one GitRepo with examples/fleet, which runs as a process of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { defineKind, type Kind } from 'unmoor/controller';
import { readManifests } from '../src/input/manifests.ts';
import { HOUR, SECOND } from '../src/model/duration.ts';
import { conditionOf } from '../src/model/fields.ts';
import { type KubeObject, type Manifest, ownersOf } from '../src/model/object.ts';
import { formatCount } from '../src/model/wording.ts';
import { type ControlPlane, startControlPlane } from '../src/testing/control-plane.ts';
import { eventually } from '../src/testing/eventually.ts';
import { timeWork } from './support/command.ts';
import { createMany, createNamespaces, measureCollector } from './support/objects.ts';
import { announce, printFigures, sizeFlags } from './support/results.ts';

const apiVersion = 'fleet.cattle.io/v1alpha1';
const Bundle = defineKind({ apiVersion, kind: 'Bundle' });
const BundleDeployment = defineKind({ apiVersion, kind: 'BundleDeployment' });
const Content = defineKind({ apiVersion, kind: 'Content', namespaced: false });
const Secret = defineKind({ apiVersion: 'v1', kind: 'Secret' });

const CONTENTS = 3;
const IDLE = 10 * SECOND;
/** Create it, create its Secret, and write its status. */
const LEAST_INSTALL_WRITES = 3;
/** Delete it, delete its Secret, and release the finalizer that made it wait for that. */
const LEAST_REMOVAL_WRITES = 3;

interface RunningOperator {
  errors: string[];
  metric(pattern: RegExp): Promise<number>;
  /** Gives the most megabytes that it held. */
  stop(): Promise<number>;
}

interface Phase {
  seconds: number;
  writes: number;
}

export async function run(args: string[]): Promise<void> {
  const { clusters, bundles, sample } = sizeFlags(args, { clusters: 500, bundles: 50, sample: 150 });
  const count = clusters * bundles;
  const plane = await startControlPlane({ controllerManager: false });
  try {
    const manifests = await readManifests([example('crds.yaml')], { stdin: process.stdin });
    await plane.create(...manifests.map(({ manifest }) => manifest));
    announce(`timing the collector on ${sample} orphans`);
    const collectorRate = await measureCollector(plane, sample);
    announce(`the collector deletes ${collectorRate.toFixed(1)} a second`);
    await registerClusters(plane, clusters);
    // It runs throughout, as in a real cluster: it competes for the cores, and would take any Secret left with a dead owner.
    await plane.startControllerManager();
    const operator = await startOperator(plane);
    const writes = (): Promise<number> => operator.metric(/^unmoor_api_requests_total\{method="(?!GET)/);
    const phase = async (activity: string, work: () => Promise<unknown>): Promise<Phase> => {
      announce(activity);
      const before = await writes();
      const seconds = await timeWork(work);
      announce(`that took ${seconds.toFixed(1)} s`);
      return { seconds, writes: (await writes()) - before };
    };
    const repo = gitRepo(bundles);
    const deploy = async (): Promise<void> => {
      const before = await passesDone(operator);
      await plane.create(repo);
      await converged(operator, count, before);
    };

    try {
      const install = await phase(`installing ${formatCount(count)} BundleDeployments`, deploy);
      const removal = await phase('deleting the GitRepo', () => remove(plane, repo));
      const left = await Promise.all([Bundle, BundleDeployment, Secret, Content].map((kind) => all(plane, kind)));
      const reinstall = await phase('reinstalling', deploy);
      const [idle, healthy] = await Promise.all([phase('idling', () => sleep(IDLE)), healthyDeployments(plane)]);
      const broken = count - healthy;
      const megabytes = await operator.stop();
      for (const line of operator.errors.slice(0, 5)) console.error(line);
      printFigures(`fleet: ${formatCount(clusters)} clusters x ${bundles} bundles`, [
        { name: 'install', value: install.seconds, unit: ' s' },
        { name: 'removal', value: removal.seconds, unit: ' s' },
        { name: 'reinstall', value: reinstall.seconds, unit: ' s' },
        { name: 'the collector', value: collectorRate, unit: '/s' },
        {
          name: 'removal against the collector',
          value: count / collectorRate / removal.seconds,
          unit: 'x',
          atLeast: 8,
        },
        { name: 'objects left by removal', value: left.flat().length, unit: '', atMost: 0 },
        { name: 'deployments broken after reinstall', value: broken, unit: '', atMost: 0 },
        { name: 'errors logged', value: operator.errors.length, unit: '', atMost: 0 },
        { name: "the operator's peak memory", value: megabytes, unit: ' MB', atMost: 600 },
        { name: 'writes while idle', value: idle.writes, unit: '', atMost: 0 },
        {
          name: `install writes per deployment (least: ${LEAST_INSTALL_WRITES})`,
          value: install.writes / count,
          unit: '',
        },
        {
          name: `removal writes per deployment (least: ${LEAST_REMOVAL_WRITES})`,
          value: removal.writes / count,
          unit: '',
        },
      ]);
    } finally {
      await operator.stop();
    }
  } finally {
    await plane.stop();
  }
}

function example(file: string): string {
  return fileURLToPath(new URL(`../examples/fleet/${file}`, import.meta.url));
}

async function registerClusters(plane: ControlPlane, count: number): Promise<void> {
  const namespaces = await createNamespaces(plane, count, 'cluster');
  await createMany(plane, count, (index) => ({
    apiVersion,
    kind: 'Cluster',
    metadata: { namespace: 'default', name: namespaces[index] },
    spec: { namespace: namespaces[index] },
  }));
}

function gitRepo(count: number): Manifest {
  const bundles = Array.from({ length: count }, (_, index) => ({
    name: `app-${index}`,
    manifest: `chart: chart-${index % CONTENTS}`,
    values: `replicas: ${index}\n`.padEnd(256, '#'),
  }));
  return { apiVersion, kind: 'GitRepo', metadata: { namespace: 'default', name: 'apps' }, spec: { bundles } };
}

/** Bundled, so that no TypeScript loader counts towards its memory. */
async function startOperator(plane: ControlPlane): Promise<RunningOperator> {
  const outfile = join(plane.directory, 'fleet.mjs');
  const preamble = [
    "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
    "process.on('exit', () => console.log(JSON.stringify({ kilobytes: process.resourceUsage().maxRSS })));",
  ];
  const banner = { js: preamble.join('\n') };
  await build({ entryPoints: [example('main.ts')], outfile, bundle: true, format: 'esm', platform: 'node', banner });
  const flags = ['--kubeconfig', plane.kubeconfig, '--metrics-host', '127.0.0.1', '--metrics-port', '0'];
  // The flag that docs/operators.md advises for a large cache.
  const child = spawn(process.execPath, ['--heap-growing-percent=100', outfile, ...flags], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const closed = once(child, 'close');
  const errors: string[] = [];
  const said: { level?: string; port?: number; kilobytes?: number } = {};
  createInterface(child.stdout).on('line', (line) => {
    if (Object.assign(said, { level: undefined }, JSON.parse(line)).level === 'error') errors.push(line);
  });
  await eventually(() => said.port !== undefined, { what: 'the operator to start' });
  return {
    errors,
    async metric(pattern): Promise<number> {
      const lines = (await (await fetch(`http://127.0.0.1:${said.port}/metrics`)).text()).split('\n');
      return lines.filter((line) => pattern.test(line)).reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },
    async stop(): Promise<number> {
      child.kill();
      await closed;
      return (said.kilobytes ?? Number.NaN) / 1024;
    },
  };
}

function passesDone(operator: RunningOperator): Promise<number> {
  return operator.metric(/^unmoor_reconcile_total\{kind="BundleDeployment.*result="done"/);
}

/**
 * Waits until every Secret exists and the operator has come to rest. It is asked, because listing the deployments again
 * and again would slow what is being timed. `healthyDeployments` checks its word against the server.
 */
async function converged(operator: RunningOperator, count: number, passesBefore: number): Promise<void> {
  const deadline = Date.now() + HOUR;
  for (let seen = -1; Date.now() < deadline; await sleep(SECOND)) {
    if ((await operator.metric(/^unmoor_cached_objects\{kind="Secret"/)) < count) continue;
    const passes = (await passesDone(operator)) - passesBefore;
    const busy = await operator.metric(/^unmoor_queue_depth/);
    if (passes >= count && passes === seen && busy === 0) return;
    seen = passes;
  }
  throw new Error('the installation did not converge within an hour');
}

async function remove(plane: ControlPlane, repo: Manifest): Promise<void> {
  const stored = await plane.get(repo);
  if (!stored) throw new Error('the GitRepo is gone before its deletion');
  await plane.delete(stored);
  await eventually(async () => !(await plane.get(repo)), { what: 'the GitRepo to go', timeout: HOUR });
}

/** Those that are Ready and own their Secret, by UID. */
async function healthyDeployments(plane: ControlPlane): Promise<number> {
  const owners = new Set((await all(plane, Secret)).flatMap((secret) => ownersOf(secret).map(({ uid }) => uid)));
  const { items } = await plane.client.list(BundleDeployment);
  return items.filter((item) => owners.has(item.metadata.uid) && conditionOf(item, 'Ready')?.status === 'True').length;
}

async function all(plane: ControlPlane, kind: Kind): Promise<KubeObject[]> {
  return (await plane.client.list(kind, { metadataOnly: true })).items;
}
