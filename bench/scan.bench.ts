import { once } from 'node:events';
import { Agent, get } from 'node:https';
import { join } from 'node:path';
import { collectionPath } from '../src/kube/verbs/paths.ts';
import { COMPACT_LIST } from '../src/kube/verbs/protobuf.ts';
import type { Cause } from '../src/model/causes.ts';
import type { Manifest } from '../src/model/object.ts';
import type { Report } from '../src/model/report.ts';
import { formatCount } from '../src/model/wording.ts';
import { KindIndex } from '../src/snapshot/kinds.ts';
import { type ControlPlane, startControlPlane } from '../src/testing/control-plane.ts';
import { findProgram } from '../src/testing/programs/find.ts';
import { type Timed, timeCommand, timeWork, UNMOOR } from './support/command.ts';
import { createMany, createNamespaces, definitionOf, orphanedSecret } from './support/objects.ts';
import { announce, type Figure, median, printFigures, sizeFlags } from './support/results.ts';
import { multiplySnapshot } from './support/snapshots.ts';

const GROUPS = 20;
const NAMESPACES = 100;
const STUCK = 'stuck';
const RUNS = 3;
const TURNS = 5;
const IN_FLIGHT = 12;
const MOST_MEGABYTES = 2048;

/** `--grow 10` goes on to scan a cluster of ten times the objects, and `--copies 40` a snapshot of forty times. */
export async function run(args: string[]): Promise<void> {
  const { kinds, objects, grow, copies } = sizeFlags(args, { kinds: 250, objects: 25_000, grow: 1, copies: 0 });
  // A million objects need more than etcd's default of 2 GB.
  const flags = { etcd: [`--quota-backend-bytes=${8 * 2 ** 30}`] };
  const plane = await startControlPlane({ controllerManager: false, flags });
  try {
    announce(`creating ${kinds} kinds and ${formatCount(objects)} objects`);
    const custom = Math.max(
      1,
      kinds - (await plane.client.discover()).resources.filter(({ verbs }) => verbs.includes('list')).length,
    );
    await createMany(plane, custom - 1, (index) => definitionOf(typeAt(index)));
    await plane.create(definitionOf(typeAt(custom - 1)));
    const namespaces = await createNamespaces(plane, NAMESPACES, 'team');
    await populate(plane, namespaces, custom, 0, objects);
    await stickNamespace(plane);

    const env = { KUBECONFIG: plane.kubeconfig, KUBECACHEDIR: join(plane.directory, 'cache') };
    const kubectl = await findProgram('kubectl');
    const names = (await plane.kubectl(['api-resources', '--verbs=list', '-o', 'name'])).stdout.trim().split('\n');
    // Growing takes so long that the namespace would otherwise become a finding of the later scans.
    const scanOnce = (): Promise<Timed> => timeUnmoor(['scan', '--stuck-after=24h'], env, 'orphan');
    const getAllOnce = (): Promise<Timed> =>
      timeCommand([kubectl, 'get', names.join(','), '-A', '-o', 'json'], { env, discardOutput: true });
    announce('timing scan and why, and kubectl');
    // They take turns, so that a slow spell of the machine weighs on both.
    const turns: { getAll: Timed; scan: Timed; download: number }[] = [];
    while (turns.length < TURNS)
      turns.push({ getAll: await getAllOnce(), scan: await scanOnce(), download: await timeDownload(plane) });
    const download = median(turns.map((it) => it.download));
    const [getAll, scan] = [medianOf(turns.map((it) => it.getAll)), medianOf(turns.map((it) => it.scan))];
    const why = await medianRun(() => timeUnmoor(['why', `ns/${STUCK}`], env, 'unknown'));
    const oneByOne = `"$0" api-resources --verbs=list --namespaced -o name | xargs -n 1 "$0" get --show-kind --ignore-not-found -n ${STUCK}`;
    const getEach = await timeCommand(['sh', '-c', oneByOne, kubectl], { env, discardOutput: true });
    const figures: Figure[] = [
      { name: 'kubectl get KINDS -A -o json', value: getAll.seconds, unit: ' s' },
      { name: 'scan', value: scan.seconds, unit: ' s' },
      { name: 'scan against kubectl', value: getAll.seconds / scan.seconds, unit: 'x', atLeast: 12 },
      { name: 'downloading its lists, and no more', value: download, unit: ' s' },
      { name: 'that against kubectl', value: getAll.seconds / download, unit: 'x' },
      { name: 'scan memory', value: scan.peakMegabytes, unit: ' MB', atMost: 250 },
      { name: 'api-resources | xargs kubectl get', value: getEach.seconds, unit: ' s' },
      { name: 'why', value: why.seconds, unit: ' s' },
      { name: 'why against kubectl', value: getEach.seconds / why.seconds, unit: 'x', atLeast: 15 },
    ];
    if (copies > 0) figures.push(...(await scanCopies(plane, env, objects, copies)));
    if (grow > 1) {
      announce(`growing to ${formatCount(objects * grow)} objects`);
      await populate(plane, namespaces, custom, objects, objects * grow);
      const large = await medianRun(scanOnce);
      figures.push(
        { name: `scan at ${grow} times the size`, value: large.seconds, unit: ' s' },
        { name: 'against the first scan', value: large.seconds / scan.seconds, unit: 'x', atMost: grow * 1.2 },
        { name: 'its memory', value: large.peakMegabytes, unit: ' MB', atMost: MOST_MEGABYTES },
      );
    }
    printFigures(`scan and why: ${names.length} kinds, ${formatCount(objects)} objects`, figures);
  } finally {
    await plane.stop();
  }
}

/** The server's share, below which no scan can go: the metadata of each kind, by a client that is running and drops it. */
async function timeDownload({ client, server, token, authority }: ControlPlane): Promise<number> {
  const { stored } = new KindIndex(await client.discover(), true);
  const agent = new Agent({ keepAlive: true, maxSockets: IN_FLIGHT, ca: authority.cert });
  const headers = { authorization: `Bearer ${token}`, accept: COMPACT_LIST };
  const download = async (path: string): Promise<void> => {
    const [response] = await once(get(server + path, { agent, headers }), 'response');
    await once(response.resume(), 'end');
    if (response.statusCode !== 200) throw new Error(`GET ${path} answered ${response.statusCode}`);
  };
  const paths = stored.map((resource) => collectionPath(resource, undefined));
  return timeWork(() => Promise.all(paths.map(download))).finally(() => agent.destroy());
}

/** For more objects than the control plane can hold: its snapshot with the namespaces multiplied, and a tenth of that. */
async function scanCopies(
  { directory }: ControlPlane,
  env: Record<string, string>,
  objects: number,
  copies: number,
): Promise<Figure[]> {
  const [original, multiplied] = [join(directory, 'original.json'), join(directory, 'multiplied.json')];
  await timeCommand([...UNMOOR, 'snapshot', original], { env });
  const scanOf = async (times: number): Promise<Timed> => {
    announce(`scanning a snapshot of ${formatCount(objects * times)} objects`);
    await multiplySnapshot(original, multiplied, 'team-', times);
    return timeUnmoor(['scan', '--stuck-after=24h', '--from', multiplied], env, 'orphan');
  };
  const tenth = Math.ceil(copies / 10);
  const [small, large] = [await scanOf(tenth), await scanOf(copies)];
  return [
    { name: `scan of a snapshot of ${formatCount(objects * copies)}`, value: large.seconds, unit: ' s' },
    {
      name: `against one of ${formatCount(objects * tenth)}`,
      value: large.seconds / small.seconds,
      unit: 'x',
      atMost: (1.2 * copies) / tenth,
    },
    { name: 'its memory', value: large.peakMegabytes, unit: ' MB', atMost: MOST_MEGABYTES },
  ];
}

/** A run that does not find what was planted must not count. */
async function timeUnmoor(args: string[], env: Record<string, string>, planted: Cause): Promise<Timed> {
  const timed = await timeCommand([...UNMOOR, ...args, '-o', 'json'], { env, exitCodes: [1] });
  const { findings, gaps }: Report = JSON.parse(timed.stdout);
  if (gaps.length > 0 || findings.length !== 1 || findings[0]?.cause !== planted)
    throw new Error(`expected only ${planted}:\n${timed.stdout}`);
  return timed;
}

async function medianRun(time: () => Promise<Timed>): Promise<Timed> {
  const runs: Timed[] = [];
  while (runs.length < RUNS) runs.push(await time());
  return medianOf(runs);
}

function medianOf(runs: Timed[]): Timed {
  return runs.sort((a, b) => a.seconds - b.seconds)[runs.length >> 1] as Timed;
}

function typeAt(index: number): { apiVersion: string; kind: string } {
  return { apiVersion: `group-${index % GROUPS}.bench.test/v1`, kind: `Thing${index}` };
}

/** A fifth are custom objects of every kind. Each owns three Secrets of 1 KB, and one more Secret is an orphan. */
async function populate(
  plane: ControlPlane,
  namespaces: string[],
  kinds: number,
  from: number,
  to: number,
): Promise<void> {
  const count = Math.floor((to - from) / 5);
  const ownerAt = (index: number): Manifest => {
    const { apiVersion, kind } = typeAt(index % kinds);
    return {
      apiVersion,
      kind,
      metadata: { namespace: namespaces[index % namespaces.length], name: `owner-${from + index}` },
      spec: { index },
    };
  };
  const owners = await createMany(plane, count, ownerAt);
  await createMany(plane, count * 4, (index) => {
    const { apiVersion, kind } = ownerAt(index % count);
    const { namespace = '', name = '', uid = '' } = owners[index % count] ?? {};
    const secret = orphanedSecret(namespace, `secret-${from + index}`);
    return index < count
      ? secret
      : { ...secret, metadata: { ...secret.metadata, ownerReferences: [{ apiVersion, kind, name, uid }] } };
  });
}

async function stickNamespace(plane: ControlPlane): Promise<void> {
  const { apiVersion, kind } = typeAt(0);
  const held = { apiVersion, kind, metadata: { namespace: STUCK, name: 'held', finalizers: ['bench.test/cleanup'] } };
  await plane.delete(...(await plane.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: STUCK } }, held)));
}
