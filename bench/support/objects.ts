import { randomBytes, randomUUID } from 'node:crypto';
import { inParallel } from '../../src/kube/parallel.ts';
import { builtin } from '../../src/model/builtins.ts';
import type { KubeObject, Manifest, ObjectMeta } from '../../src/model/object.ts';
import { groupOf, versionOf } from '../../src/model/ref.ts';
import type { ControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';

const CREATES_AT_ONCE = 32;

/** Creates many objects quickly, and gives their metadata. Make CRDs with `plane.create`, which waits for them. */
export async function createMany(
  plane: ControlPlane,
  count: number,
  manifestAt: (index: number) => Manifest,
): Promise<ObjectMeta[]> {
  const created: ObjectMeta[] = [];
  const indexes = Array.from({ length: count }, (_, index) => index);
  await inParallel(indexes, CREATES_AT_ONCE, async (index) => {
    const manifest = manifestAt(index);
    const { metadata }: KubeObject = await plane.client.create(await plane.resourceOf(manifest), manifest);
    created[index] = { ...metadata, managedFields: undefined };
  });
  return created;
}

export async function createNamespaces(plane: ControlPlane, count: number, stem: string): Promise<string[]> {
  const namespaceAt = (index: number): Manifest => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: `${stem}-${index}` },
  });
  return (await createMany(plane, count, namespaceAt)).map(({ name }) => name);
}

/** The CRD of a namespaced kind that takes any fields. */
export function definitionOf({ apiVersion, kind }: { apiVersion: string; kind: string }): Manifest {
  const [group, plural] = [groupOf(apiVersion), `${kind.toLowerCase()}s`];
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: builtin.crd.kind,
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: versionOf(apiVersion), served: true, storage: true, schema }],
    },
  };
}

/** A Secret whose owner, of the same name, does not exist. */
export function orphanedSecret(
  namespace: string,
  name: string,
  { bytes = 1024, owner = { apiVersion: 'v1', kind: 'ConfigMap' } } = {},
): Manifest {
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace, name, ownerReferences: [{ ...owner, name, uid: randomUUID() }] },
    data: { values: randomBytes(bytes).toString('base64') },
  };
}

/**
 * Orphans deleted each second by the real collector. The controller manager runs only during this call, and would
 * collect any other orphans too: call it before making them.
 */
export async function measureCollector(plane: ControlPlane, sample = 300): Promise<number> {
  const [namespace = ''] = await createNamespaces(plane, 1, 'collector-sample');
  await createMany(plane, sample, (index) => orphanedSecret(namespace, `orphan-${index}`));
  const fallenTo = (most: number): Promise<{ left: number; at: number }> =>
    eventually(
      async () => {
        const { items } = await plane.client.list(builtin.secret, { namespace, metadataOnly: true });
        return items.length <= most && { left: items.length, at: performance.now() };
      },
      { what: 'the collector', timeout: 60_000 + sample * 500 },
    );
  await plane.startControllerManager();
  try {
    // Its rate limiter allows a burst at first, which a long backlog does not feel.
    const start = await fallenTo(sample * 0.7);
    const end = await fallenTo(0);
    if (start.left === 0) throw new Error(`a sample of ${sample} orphans went too fast to be timed`);
    return start.left / ((end.at - start.at) / 1000);
  } finally {
    await plane.stopControllerManager();
  }
}
