import { once } from 'node:events';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { openJournal } from '../src/journal/journal.ts';
import { inParallel } from '../src/kube/parallel.ts';
import { builtin } from '../src/model/builtins.ts';
import type { ObjectMeta } from '../src/model/object.ts';
import type { Report } from '../src/model/report.ts';
import { counted } from '../src/model/wording.ts';
import { type ControlPlane, startControlPlane } from '../src/testing/control-plane.ts';
import { type Timed, timeCommand, timeWork, UNMOOR } from './support/command.ts';
import { createMany, createNamespaces, measureCollector, orphanedSecret } from './support/objects.ts';
import { announce, median, printFigures, sizeFlags } from './support/results.ts';

const IN_FLIGHT = 32;

/** `unmoor sweep -A`, from start to exit, against the real collector and against DELETEs with nothing around them. */
export async function run(args: string[]): Promise<void> {
  const size = sizeFlags(args, { secrets: 25_000, namespaces: 500, bytes: 1024, sample: 300, rounds: 3 });
  const plane = await startControlPlane({ controllerManager: false });
  try {
    announce('timing the collector');
    const collector = await measureCollector(plane, size.sample);
    const namespaces = await createNamespaces(plane, size.namespaces, 'cluster');
    const fill = (): Promise<ObjectMeta[]> => {
      announce(`creating ${counted(size.secrets, 'orphaned Secret')}`);
      return createMany(plane, size.secrets, (index) =>
        orphanedSecret(
          namespaces[index % namespaces.length] ?? '',
          `bundle-${Math.floor(index / namespaces.length)}`,
          size,
        ),
      );
    };

    const env = { KUBECONFIG: plane.kubeconfig, XDG_STATE_HOME: join(plane.directory, 'state') };
    const timeBare = async (): Promise<number> => {
      const orphans = await fill();
      return timeWork(() => deleteBare(plane, orphans));
    };
    const rounds: { bare: number; sweep: Timed }[] = [];
    // The server slows with use, so each sweep is set against the bare runs on both sides of it.
    for (let before = await timeBare(); rounds.length < size.rounds; ) {
      await fill();
      const sweep = await timeCommand([...UNMOOR, 'sweep', '-A', '--yes', '-o', 'json'], { env });
      await checkSwept(plane, env, JSON.parse(sweep.stdout), size.secrets);
      const after = await timeBare();
      announce(`bare, sweep and bare took ${[before, sweep.seconds, after].map((it) => it.toFixed(1)).join(', ')} s`);
      rounds.push({ bare: (before + after) / 2, sweep });
      before = after;
    }

    const bare = size.secrets / median(rounds.map((round) => round.bare));
    const rate = size.secrets / median(rounds.map(({ sweep }) => sweep.seconds));
    const share = median(rounds.map((round) => round.bare / round.sweep.seconds));
    const megabytes = Math.max(...rounds.map(({ sweep }) => sweep.peakMegabytes));
    printFigures(`sweep: ${counted(size.secrets, 'Secret')} in ${counted(size.namespaces, 'namespace')}`, [
      { name: 'the collector', value: collector, unit: '/s' },
      { name: 'a bare client', value: bare, unit: '/s' },
      { name: 'unmoor sweep', value: rate, unit: '/s' },
      { name: 'against the collector', value: rate / collector, unit: 'x', atLeast: 30 },
      { name: 'against a bare client', value: 100 * share, unit: '%', atLeast: 85 },
      { name: 'peak memory', value: megabytes, unit: ' MB', atMost: 400 },
    ]);
  } finally {
    await plane.stop();
  }
}

/** The floor: it is told what to delete, reads nothing and saves nothing. */
async function deleteBare({ server, token, authority }: ControlPlane, secrets: ObjectMeta[]): Promise<void> {
  const agent = new Agent({ keepAlive: true, maxSockets: IN_FLIGHT, ca: authority.cert });
  await inParallel(secrets, IN_FLIGHT, async ({ namespace, name, uid }) => {
    const body = JSON.stringify({ apiVersion: 'v1', kind: 'DeleteOptions', preconditions: { uid } });
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(body),
    };
    const url = `${server}/api/v1/namespaces/${namespace}/secrets/${name}`;
    const [response] = await once(request(url, { method: 'DELETE', agent, headers }).end(body), 'response');
    await once(response.resume(), 'end');
    if (response.statusCode !== 200) throw new Error(`DELETE ${url} answered ${response.statusCode}`);
  });
  agent.destroy();
}

async function checkSwept(
  plane: ControlPlane,
  env: Record<string, string>,
  report: Report,
  count: number,
): Promise<void> {
  const left = (await plane.client.list(builtin.secret, { metadataOnly: true })).items.length;
  const saved = (await openJournal(env).read(report.run ?? '')).objects.filter(({ object }) => object.data).length;
  if (left > 0 || saved !== count) throw new Error(`of ${count} Secrets, ${left} are left and ${saved} are journalled`);
}
