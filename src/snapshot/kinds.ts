import { getOrCreate, indexBy } from '../model/collections.ts';
import { listKindsOf, namesKind } from '../model/owner-types.ts';
import { groupOf, versionOf } from '../model/ref.ts';
import { apiVersionOf, type Discovery, type Resource, type ServedResource } from '../model/resource.ts';

/** `Deployment.apps`, or `Secret`. */
export function kindKey({ kind, group }: Pick<Resource, 'kind' | 'group'>): string {
  return group ? `${kind}.${group}` : kind;
}

export function splitKind(key: string): { kind: string; group: string } {
  const [kind = '', ...group] = key.split('.');
  return { kind, group: group.join('.') };
}

/** A name that fits one kind only. kubectl spells the core group as a version and a trailing dot. */
export function qualifiedName({ plural, group, version }: Resource): string {
  return group ? `${plural}.${group}` : `${plural}.${version}.`;
}

/** Custom groups must have a dot, and those under k8s.io are Kubernetes' own, whoever serves them. */
export function isBuiltInGroup(group: string): boolean {
  return !group.includes('.') || (group.endsWith('.k8s.io') && !/^(gateway|snapshot|autoscaling)\./.test(group));
}

/** A kind that serves the objects of another again, under their UIDs, as OpenShift's Project does Namespaces. */
export interface Mirror {
  of: string;
  /** Each is only a part of the other object, which outlives its deletion. */
  isPart: boolean;
}

/** The kinds of a cluster, by every name that people and programs give them. */
export class KindIndex {
  readonly discovery: Discovery;
  /** The kinds whose objects have a lifecycle: they can be listed and deleted, and are no mirrors. */
  readonly stored: ServedResource[];
  /** Discovery does not tell these. They are known once a UID has been seen twice. */
  readonly mirrors: ReadonlyMap<string, Mirror>;

  readonly #exhaustive: boolean;
  readonly #byKey: Map<string, ServedResource>;
  /** By kind and then apiVersion, so that a question about each of a million objects builds no key. */
  readonly #byType = new Map<string, Map<string, ServedResource>>();
  readonly #byName: Map<string, ServedResource[]>;

  constructor(discovery: Discovery, exhaustive: boolean, mirrors: ReadonlyMap<string, Mirror> = new Map()) {
    this.discovery = discovery;
    this.#exhaustive = exhaustive;
    this.mirrors = mirrors;
    const resources = discovery.resources.map((resource) =>
      mirrors.get(kindKey(resource))?.isPart ? { ...resource, servesParts: true } : resource,
    );
    this.stored = resources.filter((resource) => hasLifecycle(resource) && !mirrors.has(kindKey(resource)));
    this.#byKey = new Map(resources.map((resource) => [kindKey(resource), resource]));
    for (const resource of this.#byKey.values()) {
      const types = getOrCreate(this.#byType, resource.kind, () => new Map());
      for (const version of resource.versions) types.set(apiVersionOf({ ...resource, version }), resource);
    }
    this.#byName = indexBy(
      resources,
      (it) => new Set([it.kind.toLowerCase(), it.plural, it.singular, ...it.shortNames]),
    );
  }

  get(key: string): ServedResource | undefined {
    return this.#byKey.get(key);
  }

  /** The kind, if it is served at that very version. */
  at({ apiVersion = '', kind }: { apiVersion?: string; kind: string }): ServedResource | undefined {
    return this.#byType.get(kind)?.get(apiVersion);
  }

  /** An owner reference with its kind spelled as the server does. */
  respelled<T extends { apiVersion: string; kind: string }>(reference: T): T {
    if (this.#byType.has(reference.kind)) return reference;
    const meant = this.#byName.get(reference.kind)?.find(({ group, kind }) => namesKind(reference, group, kind));
    return meant ? { ...reference, kind: meant.kind } : reference;
  }

  /** For an owner's kind such as `SecretList`, the scope in which the garbage collector will look for it in vain. */
  asList({ apiVersion, kind }: { apiVersion: string; kind: string }): { namespaced: boolean } | undefined {
    if (!kind.endsWith('List')) return undefined;
    const item = this.discovery.resources.find(
      (it) =>
        listKindsOf(it.kind).includes(kind) &&
        it.group === groupOf(apiVersion) &&
        it.versions.includes(versionOf(apiVersion)),
    );
    return item && { namespaced: item.namespaced && kind !== 'List' };
  }

  /** The kinds that go by a kind name, plural, singular or short name, in any group. */
  named(name: string): ServedResource[] {
    return [...(this.#byName.get(name.toLowerCase()) ?? [])];
  }

  /**
   * Leaves out views of Kubernetes' kinds, such as `pods.metrics.k8s.io`, which nobody means by `pods`. What has been
   * learned of mirrors does not count: a name must mean the same before and after a read.
   */
  storedNamed(name: string): ServedResource[] {
    const named = this.named(name).filter(hasLifecycle);
    const isViewOfBuiltIn = (resource: ServedResource): boolean =>
      mayBeView(resource) && named.some(({ kind, group }) => kind === resource.kind && isBuiltInGroup(group));
    return named.filter((resource) => !isViewOfBuiltIn(resource));
  }

  /** True only when discovery proves that the kind, or that version of it, is not served. */
  isUnserved(key: string, version?: string): boolean {
    const resource = this.get(key);
    if (!this.#exhaustive || (resource && (version === undefined || resource.versions.includes(version)))) return false;
    return !this.discovery.unavailable.some(({ apiVersion }) => groupOf(apiVersion) === splitKind(key).group);
  }
}

/** Every CRD, and whatever else has storage of its own, can be deleted as a collection. */
export function mayBeView({ group, verbs }: ServedResource): boolean {
  return !isBuiltInGroup(group) && verbs.includes('get') && !verbs.includes('deletecollection');
}

/** Events expire by themselves. */
function hasLifecycle({ kind, group, verbs }: ServedResource): boolean {
  const isEvent = kind === 'Event' && (group === '' || group === 'events.k8s.io');
  return verbs.includes('list') && verbs.includes('delete') && !isEvent;
}
