// Real Helm uninstalls an operator that still has objects. What is left of it is judged by the API server.

import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inParallel } from '../../src/kube/parallel.ts';
import { recordsAt, stringsAt, valueAt } from '../../src/model/fields.ts';
import { isTerminating, type Manifest } from '../../src/model/object.ts';
import { describeObject } from '../../src/model/ref.ts';
import { reviewAccess } from '../../src/read/dry-runs.ts';
import type { ControlPlane } from '../../src/testing/control-plane.ts';
import { helm } from '../support/guard.ts';
import { accountOf, type Install, mountedBy } from './deletes.ts';

export interface Uninstall {
  isRefused: boolean;
  /** Helm printed the guard's reason. */
  isExplained: boolean;
  /** The objects and rights that the controller had, and has no more. */
  lost: string[];
}

/** Makes a release of what is installed. Namespaces are left out, since operators share them. */
export async function adopt(
  plane: ControlPlane,
  { operator: { name }, controller, manifests }: Install,
): Promise<void> {
  const chart = join(plane.directory, 'charts', name);
  const namespace = controller.metadata.namespace ?? 'default';
  const owned = manifests.filter(({ kind }) => kind !== 'Namespace');
  await mkdir(join(chart, 'templates'), { recursive: true });
  await writeFile(join(chart, 'Chart.yaml'), JSON.stringify({ apiVersion: 'v2', name, version: '1.0.0' }));
  // The objects exist, so their names will do. Nor can a name hold what Helm would take for a template.
  const names = owned.map(({ apiVersion, kind, metadata: { namespace, name } }) =>
    JSON.stringify({ apiVersion, kind, metadata: { namespace, name } }),
  );
  await writeFile(join(chart, 'templates/all.yaml'), names.join('\n---\n'));
  const flags = ['--namespace', namespace, '--take-ownership', '--force-conflicts', '--disable-openapi-validation'];
  const { code, stderr } = await helm(plane, 'install', name, chart, ...flags);
  if (code !== 0) throw new Error(`Helm cannot adopt ${name}: ${stderr}`);
}

export async function uninstall(plane: ControlPlane, install: Install): Promise<Uninstall> {
  const { operator, controller } = install;
  const before = await meansOf(plane, install);
  const { code, stderr } = await helm(plane, 'uninstall', operator.name, `-n=${controller.metadata.namespace}`);
  const after = await meansOf(plane, install);
  return {
    isRefused: code !== 0,
    isExplained: stderr.includes('would-strand'),
    lost: before.filter((it) => !after.includes(it)),
  };
}

/** What the controller runs as and mounts, its kind, and which of the things that a controller does it may do. */
async function meansOf(plane: ControlPlane, install: Install): Promise<string[]> {
  const { operator, controller, manifests } = install;
  const { group, plural } = await plane.resourceOf(operator);
  const account = accountOf(install);
  const definition = manifests.filter(({ metadata }) => metadata.name === `${plural}.${group}`);
  const objects: Manifest[] = [controller, account, ...mountedBy(install), ...definition];
  const home = account.metadata.namespace;
  const watched = manifests
    .flatMap((role) => recordsAt(role, 'rules'))
    .filter((rule) => stringsAt(rule, 'verbs').includes('watch'))
    .map((rule) => ({ group: stringsAt(rule, 'apiGroups')[0], resource: stringsAt(rule, 'resources')[0] }));
  const deeds = [
    ...['update', 'patch'].map((verb) => ({ verb, group, resource: plural, namespace: operator.objectNamespace })),
    ...operator.leases.map(({ name, namespace = home }) => {
      return { verb: 'update', group: 'coordination.k8s.io', resource: 'leases', namespace, name };
    }),
    ...watched.map((kind) => ({ verb: 'watch', ...kind, namespace: home })),
  ];
  const user = `system:serviceaccount:${home}:${account.metadata.name}`;
  const means = new Set<string>();
  await inParallel(deeds, 8, async (resourceAttributes) => {
    const review = await reviewAccess(plane.client, 'SubjectAccessReview', { user, resourceAttributes });
    if (valueAt(review, 'status.allowed')) means.add(Object.values(resourceAttributes).join(' '));
  });
  for (const object of objects) {
    const live = await plane.get(object);
    if (live && !isTerminating(live)) means.add(describeObject(live));
  }
  return [...means];
}
