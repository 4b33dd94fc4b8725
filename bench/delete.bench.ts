import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Manifest } from '../src/model/object.ts';
import { formatCount } from '../src/model/wording.ts';
import { startControlPlane } from '../src/testing/control-plane.ts';
import { findProgram } from '../src/testing/programs/find.ts';
import { timeCommand, UNMOOR } from './support/command.ts';
import { startMeter } from './support/meter.ts';
import { createMany, createNamespaces } from './support/objects.ts';
import { announce, median, printFigures, sizeFlags } from './support/results.ts';

interface Cost {
  seconds: number;
  bytes: number;
}

const NAMESPACES = 100;
const CONTENT = 20;

/**
 * What a deletion costs in an empty cluster, and beside many objects that have nothing to do with it.
 * etcd 3.4 tells its progress only by the clock, every `--progress` milliseconds. Give 0 for a later one, which is asked.
 */
export async function run(args: string[]): Promise<void> {
  const { objects, rounds, progress } = sizeFlags(args, { objects: 20_000, rounds: 3, progress: 500 });
  const etcd = progress > 0 ? [`--experimental-watch-progress-notify-interval=${progress}ms`] : [];
  const plane = await startControlPlane({ flags: { etcd } });
  const meter = await startMeter(plane);
  try {
    const costOf = async (prepare: () => Promise<string[]>): Promise<Cost> => {
      const costs: Cost[] = [];
      while (costs.length < rounds) {
        const argv = await prepare();
        const [XDG_STATE_HOME, KUBECACHEDIR] = [join(plane.directory, randomUUID()), join(plane.directory, 'cache')];
        meter.takeBytes();
        const { seconds } = await timeCommand(argv, {
          env: { KUBECONFIG: meter.kubeconfig, XDG_STATE_HOME, KUBECACHEDIR },
        });
        costs.push({ seconds, bytes: meter.takeBytes() });
      }
      return { seconds: median(costs.map((it) => it.seconds)), bytes: median(costs.map((it) => it.bytes)) };
    };
    const oneObject = async (): Promise<string[]> => {
      await plane.create(manifestOf('ConfigMap', 'default', 'target'));
      return [...UNMOOR, 'delete', 'configmap/target', '--yes'];
    };
    const aNamespace = (command: string[]) => async (): Promise<string[]> => {
      const [name = ''] = await createNamespaces(plane, 1, `target-${randomUUID()}`);
      await createMany(plane, CONTENT, (index) => manifestOf('ConfigMap', name, `content-${index}`));
      return [...command, `namespace/${name}`];
    };

    announce('deleting in an empty cluster');
    const alone = await costOf(oneObject);
    const small = await costOf(aNamespace([...UNMOOR, 'delete', '--yes']));
    const kubectl = await costOf(aNamespace([await findProgram('kubectl'), 'delete']));

    announce(`creating ${formatCount(objects)} objects, and deleting beside them`);
    const homes = await createNamespaces(plane, NAMESPACES, 'team');
    await createMany(plane, objects, (index) =>
      manifestOf(index % 2 ? 'Secret' : 'ConfigMap', homes[index % NAMESPACES], randomUUID()),
    );
    const beside = await costOf(oneObject);
    const large = await costOf(aNamespace([...UNMOOR, 'delete', '--yes']));
    // So many objects of a kind that nothing accounts for are a finding, unless a selector passes over them.
    const scan = await costOf(async () => [...UNMOOR, 'scan', '-l', 'none']);

    printFigures(`delete: beside ${formatCount(objects)} Secrets and ConfigMaps in other namespaces`, [
      { name: 'one ConfigMap', value: beside.seconds, unit: ' s' },
      { name: '  its bytes', value: beside.bytes / 1000, unit: ' kB' },
      { name: '  time, against an empty cluster', value: beside.seconds / alone.seconds, unit: 'x', atMost: 1.5 },
      { name: '  bytes, against an empty cluster', value: beside.bytes / alone.bytes, unit: 'x', atMost: 1.5 },
      { name: `a namespace of ${CONTENT} objects`, value: large.seconds, unit: ' s' },
      { name: '  bytes, against one scan', value: large.bytes / scan.bytes, unit: 'x', atMost: 1.3 },
      {
        name: '  time in an empty cluster, against kubectl',
        value: small.seconds / kubectl.seconds,
        unit: 'x',
        atMost: 1.3,
      },
    ]);
  } finally {
    meter.stop();
    await plane.stop();
  }
}

function manifestOf(kind: string, namespace: string | undefined, name: string): Manifest {
  return { apiVersion: 'v1', kind, metadata: { namespace, name }, data: { value: btoa(randomUUID()) } };
}
