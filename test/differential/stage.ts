// One world on a real control plane, under names of its own.

import { PROTECT_LABEL } from '../../src/model/conventions.ts';
import type { KubeObject, Manifest } from '../../src/model/object.ts';
import { groupKindOf, refOf } from '../../src/model/ref.ts';
import type { ControlPlane } from '../../src/testing/control-plane.ts';
import type { Member, World } from './world.ts';

const STORAGE_CLASS = 'none';

export class Stage {
  readonly namespace: string;
  readonly world: World;
  readonly #plane: ControlPlane;
  /** Only a world that deletes a CRD needs one of its own. */
  readonly #group: string;
  #stored: KubeObject[] = [];

  constructor(plane: ControlPlane, world: World, side: string) {
    this.#plane = plane;
    this.world = world;
    this.namespace = `w${world.seed}${side}`;
    this.#group = world.write.type === 'delete-crd' ? `${this.namespace}.test` : 'differential.test';
  }

  get definitions(): Manifest[] {
    return [definition(this.#group, 'Thing', 'Namespaced'), definition('differential.test', 'Global', 'Cluster')];
  }

  /** The words by which a command line names these members. */
  targets(indexes: readonly number[]): string[] {
    const names = indexes.map((index) => this.member(index)).map((it) => `${groupKindOf(it)}/${it.metadata.name}`);
    return [...names, '-n', this.namespace];
  }

  member(index: number): KubeObject {
    return this.#stored[index] as KubeObject;
  }

  holds({ metadata }: KubeObject): boolean {
    return metadata.namespace
      ? metadata.namespace === this.namespace
      : metadata.name.split(/[-.]/).includes(this.namespace);
  }

  /** The same for an object and for its twin on another stage. */
  roleOf(object: KubeObject): string {
    return `${object.kind} ${object.metadata.name.replace(this.namespace, '*')}`;
  }

  async build(): Promise<void> {
    const plane = this.#plane;
    const { members } = this.world;
    await plane.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: this.namespace } });
    await plane.create(...members.flatMap((member) => this.#volumesFor(member)));
    this.#stored = await plane.create(...members.map((member) => this.manifestOf(member)));
    for (const [index, { owners }] of members.entries()) {
      const ownerReferences = owners.map(({ index: owner, spelling, ...link }) => {
        const { namespace: _, ...reference } = refOf(this.member(owner));
        if (spelling === 'lower-case') reference.kind = reference.kind.toLowerCase();
        if (spelling === 'retired-version') reference.apiVersion += 'beta9';
        return { ...reference, ...link };
      });
      if (ownerReferences.length === 0) continue;
      const { namespace, name, uid } = this.member(index).metadata;
      const patch = { type: 'merge', body: { metadata: { ownerReferences } } } as const;
      await plane.client.patch(await plane.resourceOf(this.member(index)), { namespace, name, uid }, patch);
    }
  }

  manifestOf({ name, shape, finalizers, isProtected, policy }: Member, replicas = 2): Manifest {
    const metadata = { namespace: this.namespace, name, finalizers, labels: labelsFor(isProtected) };
    switch (shape) {
      case 'map':
        return { apiVersion: 'v1', kind: 'ConfigMap', metadata };
      case 'secret':
        return { apiVersion: 'v1', kind: 'Secret', metadata };
      case 'thing':
        return { apiVersion: `${this.#group}/v1`, kind: 'Thing', metadata };
      case 'global':
        return {
          apiVersion: 'differential.test/v1',
          kind: 'Global',
          metadata: { ...metadata, namespace: undefined, name: `${this.namespace}-${name}` },
        };
      case 'claim':
        return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: CLAIM };
      case 'set': {
        const labels = { set: name };
        const spec = {
          replicas,
          podManagementPolicy: 'Parallel',
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'idle' }] } },
          volumeClaimTemplates: [{ metadata: { name: 'v' }, spec: CLAIM }],
          persistentVolumeClaimRetentionPolicy: { whenDeleted: policy, whenScaled: policy },
        };
        return { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata, spec };
      }
    }
  }

  #volumesFor({ name, shape, policy, isVolumeProtected }: Member): Manifest[] {
    const claims = shape === 'claim' ? [name] : shape === 'set' ? [`v-${name}-0`, `v-${name}-1`] : [];
    return claims.map((claim) => ({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: {
        name: `${this.namespace}-${claim}`,
        labels: labelsFor(isVolumeProtected),
        annotations: { 'pv.kubernetes.io/provisioned-by': 'disk.test' },
      },
      spec: {
        accessModes: CLAIM.accessModes,
        storageClassName: STORAGE_CLASS,
        capacity: { storage: '1Gi' },
        persistentVolumeReclaimPolicy: shape === 'set' ? 'Delete' : policy,
        csi: { driver: 'disk.test', volumeHandle: `${this.namespace}-${claim}` },
        claimRef: { namespace: this.namespace, name: claim },
      },
    }));
  }
}

const CLAIM = {
  accessModes: ['ReadWriteOnce'],
  storageClassName: STORAGE_CLASS,
  resources: { requests: { storage: '1Gi' } },
};

function labelsFor(isProtected: boolean): Record<string, string> | undefined {
  return isProtected ? { [PROTECT_LABEL]: 'true' } : undefined;
}

function definition(group: string, kind: string, scope: string): Manifest {
  const plural = `${kind.toLowerCase()}s`;
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions },
  };
}
