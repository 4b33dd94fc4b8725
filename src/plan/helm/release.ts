// A Helm release as its records describe it. They hold the chart's values and Secrets, so nothing may quote them.
import type { Graph } from '../../graph/graph.ts';
import { helmReleaseOf } from '../../graph/identity.ts';
import { refIn } from '../../graph/manifests.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { hasResourcePolicy, hookEventsOf, isImportable, RESOURCE_POLICY } from '../../model/helm.ts';
import { type KubeObject, type Manifest, ownersOf } from '../../model/object.ts';
import { nameKey, nameKeyOf, namespacedName, type Ref, refOf } from '../../model/ref.ts';
import type { Kept } from '../teardown/teardown.ts';
import type { Hook, HookEvent } from './hooks.ts';

export interface HelmRelease {
  name: string;
  /** Where its objects go unless they say otherwise. Flux keeps the records in another namespace. */
  namespace: string;
  /** Metadata only, the latest first. Empty when there is no such release. */
  records: KubeObject[];
  /** Of the latest revision. */
  manifests: Manifest[];
  /** Of the revisions before it whose objects no upgrade has cleared away. */
  earlier: Manifest[];
  /** The hooks of every event, and the CRDs of the chart's `crds/` folder. Helm makes them, and does not manage them. */
  unmanaged: Manifest[];
  /** Set if the chart has any. The time is that of the first revision, in milliseconds since the epoch. */
  subcharts?: { installedAt: number };
  /** In the order in which they run. */
  hooks: Record<HookEvent, Hook[]>;
  /** When the latest revision was rendered, in milliseconds since the epoch. */
  deployedAt: number;
  /** How far an earlier uninstall got. Helm says `uninstalling` before it runs the first hook. */
  uninstall?: 'begun' | 'past-pre-delete';
}

/** The names of the objects that `helm uninstall` would delete, or would if they were still there. */
export function removableIn(graph: Graph, release: HelmRelease): Ref[] {
  const staying = new Set(keptIn(graph, release).map(({ object }) => nameKeyOf(object)));
  return release.manifests
    .filter((manifest) => !hasResourcePolicy(manifest))
    .map((manifest) => refIn(graph.kinds, manifest, release.namespace))
    .filter((ref) => !staying.has(nameKey(ref)));
}

/** The objects of the latest revision that some version of Helm would keep, or that someone has marked to stay since. */
export function keptIn(graph: Graph, release: HelmRelease): Kept[] {
  const kept = presentAmong(graph, release, release.manifests).flatMap(({ manifest, object }) => {
    const reason = [manifest, object].some(hasResourcePolicy)
      ? `it has the annotation ${RESOURCE_POLICY}`
      : whyNotOwned(release, object);
    return reason ? [{ object, reason }] : [];
  });
  return uniqueBy(kept, ({ object }) => object.metadata.uid);
}

/** What a failed upgrade left. Helm deletes only what the latest revision names. */
export function leftByUpgrades(graph: Graph, release: HelmRelease): KubeObject[] {
  const objectsOf = (manifests: Manifest[]): KubeObject[] =>
    presentAmong(graph, release, manifests).map(({ object }) => object);
  const current = new Set(objectsOf(release.manifests));
  return [...new Set(objectsOf(release.earlier))].filter((it) => !current.has(it) && !whyNotOwned(release, it));
}

/** It was made for one of the release's pre-delete hooks, or is the Pod of such a Job. */
export function isOfPreDeleteHook(release: HelmRelease, object: KubeObject): boolean {
  const { namespace } = object.metadata;
  const jobs = ownersOf(object).filter((owner) => isKind(owner, builtin.job));
  const names = [...(hookEventsOf(object).length > 0 ? [refOf(object)] : []), ...jobs];
  return hookManifestsOf(release, 'pre-delete')
    .filter(({ metadata }) => !namespace || namespace === (metadata.namespace || release.namespace))
    .some(({ kind, metadata }) => names.some((it) => it.kind === kind && it.name === metadata.name));
}

export function hookManifestsOf({ hooks }: HelmRelease, event?: HookEvent): Manifest[] {
  return (event ? hooks[event] : Object.values(hooks).flat()).flatMap(({ manifests = [] }) => manifests);
}

function presentAmong(
  graph: Graph,
  { namespace }: HelmRelease,
  manifests: readonly Manifest[],
): { manifest: Manifest; object: KubeObject }[] {
  return manifests.flatMap((manifest) => {
    const object = graph.get(refIn(graph.kinds, manifest, namespace));
    return object ? [{ manifest, object }] : [];
  });
}

function whyNotOwned(release: HelmRelease, object: KubeObject): string | undefined {
  const owner = helmReleaseOf(object);
  if (owner && owner !== namespacedName(release)) return `it now belongs to Helm release ${owner}`;
  return isImportable(object, release)
    ? undefined
    : 'it lacks the label or annotations that make it part of the Helm release';
}
