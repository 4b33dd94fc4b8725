import { join } from 'node:path';
import { builtin } from '../src/model/builtins.ts';
import { conditionOf } from '../src/model/fields.ts';
import type { Manifest } from '../src/model/object.ts';
import { counted } from '../src/model/wording.ts';
import { type ControlPlane, startControlPlane } from '../src/testing/control-plane.ts';
import { eventually } from '../src/testing/eventually.ts';
import { timeCommand, UNMOOR } from './support/command.ts';
import { createMany } from './support/objects.ts';
import { announce, median, printFigures, sizeFlags } from './support/results.ts';

const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };
const GROUP = 'bench.example';
const RBAC = 'rbac.authorization.k8s.io';

/** `unmoor fix --force` on many stuck namespaces against one, from start to exit. */
export async function run(args: string[]): Promise<void> {
  const size = sizeFlags(args, { namespaces: 30, objects: 3, rounds: 3 });
  const plane = await startControlPlane({ controllerManager: false });
  try {
    await plane.create(...uninstalledOperator());
    await plane.startControllerManager();
    const env = { KUBECONFIG: plane.kubeconfig, XDG_STATE_HOME: join(plane.directory, 'state') };
    const timeFix = async (count: number, stem: string): Promise<number> => {
      const names = await stuckNamespaces(plane, count, size.objects, stem);
      const { seconds } = await timeCommand([...UNMOOR, 'fix', 'ns', ...names, '--force', '--yes'], { env });
      const { items } = await plane.client.list(builtin.namespace, { metadataOnly: true });
      if (items.some(({ metadata }) => names.includes(metadata.name))) throw new Error('a namespace is still there');
      announce(`${counted(count, 'namespace')} took ${seconds.toFixed(1)} s`);
      return seconds;
    };

    const rounds: { one: number; many: number }[] = [];
    for (let round = 0; round < size.rounds; round++)
      rounds.push({ one: await timeFix(1, `one-${round}`), many: await timeFix(size.namespaces, `many-${round}`) });
    const one = median(rounds.map((round) => round.one));
    const many = median(rounds.map((round) => round.many));
    printFigures(`fix: namespaces that are each held by ${counted(size.objects, 'object')}`, [
      { name: 'one namespace', value: one, unit: ' s' },
      { name: counted(size.namespaces, 'namespace'), value: many, unit: ' s' },
      { name: 'against one', value: many / one, unit: 'x', atMost: 2 },
    ]);
  } finally {
    await plane.stop();
  }
}

/** They count as stuck once the namespace controller has tried each, and said what remains. */
async function stuckNamespaces(plane: ControlPlane, count: number, objects: number, stem: string): Promise<string[]> {
  const homes = await createMany(plane, count, (index) => ({ ...NAMESPACE, metadata: { name: `${stem}-${index}` } }));
  const names = homes.map(({ name }) => name);
  await createMany(plane, count * objects, (index) => ({
    apiVersion: `${GROUP}/v1`,
    kind: 'Widget',
    metadata: { namespace: names[index % count], name: `widget-${index}`, finalizers: [`${GROUP}/cleanup`] },
  }));
  await plane.delete(...homes.map((metadata) => ({ ...NAMESPACE, metadata })));
  const areStuck = async (): Promise<boolean> =>
    (await plane.client.list(builtin.namespace)).items
      .filter(({ metadata }) => names.includes(metadata.name))
      .every((namespace) => conditionOf(namespace, 'NamespaceFinalizersRemaining')?.status === 'True');
  await eventually(areStuck, { what: 'the namespaces to get stuck', timeout: 300_000 });
  return names;
}

/** Its CRD and its rights are all that is left. */
function uninstalledOperator(): Manifest[] {
  const schema = { openAPIV3Schema: { type: 'object' } };
  return [
    {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `widgets.${GROUP}` },
      spec: {
        group: GROUP,
        scope: 'Namespaced',
        names: { kind: 'Widget', plural: 'widgets' },
        versions: [{ name: 'v1', served: true, storage: true, schema }],
      },
    },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRole',
      metadata: { name: GROUP },
      rules: [{ apiGroups: [GROUP], resources: ['widgets'], verbs: ['*'] }],
    },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: GROUP },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: GROUP },
      subjects: [{ kind: 'ServiceAccount', namespace: 'default', name: 'bench-operator' }],
    },
  ];
}
