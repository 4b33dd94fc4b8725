import type { Graph } from '../../graph/graph.ts';
import { refIn } from '../../graph/manifests.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { hookEventsOf } from '../../model/helm.ts';
import { type KubeObject, type Manifest, uidOf } from '../../model/object.ts';
import { describeRef, nameKey, nameKeyOf, type Ref, refOf } from '../../model/ref.ts';
import { listed } from '../../model/wording.ts';
import { isClaimOfSet } from '../restore/volumes.ts';
import type { Teardown } from '../teardown/teardown.ts';
import type { Hook } from './hooks.ts';
import { type HelmRelease, keptIn } from './release.ts';
import { likelySubchartCrds } from './subchart-crds.ts';

const MOST_NAMES = 20;

/** What outlives an uninstall that runs these hooks, in a sentence for each reason. */
export function staysBehind(graph: Graph, release: HelmRelease, { scope }: Teardown, run: readonly Hook[]): string[] {
  const refTo = (manifest: Manifest): Ref => refIn(graph.kinds, manifest, release.namespace);
  const emptied = new Set(scope.objects.filter((it) => isKind(it, builtin.namespace)).map((it) => it.metadata.name));
  const stays = ({ uid = '', namespace = '' }: Ref): boolean => !scope.members.has(uid) && !emptied.has(namespace);

  const isCleared = ({ policies }: Hook): boolean => policies.includes('hook-succeeded');
  const refsOf = ({ manifests = [] }: Hook): Ref[] => manifests.map(refTo);
  const clearedNames = new Set(run.filter(isCleared).flatMap(refsOf).map(nameKey));
  const made = run.filter((hook) => !isCleared(hook)).flatMap(refsOf);
  const unmanaged = release.unmanaged
    .flatMap((manifest) => (manifest.metadata.name && graph.get(refTo(manifest))) || [])
    .filter((object) => isKind(object, builtin.crd) || !clearedNames.has(nameKeyOf(object)));
  const hooks = unmanaged.filter((object) => hookEventsOf(object).length > 0);
  const crds = unmanaged.filter((object) => isKind(object, builtin.crd) && !hooks.includes(object));
  const known = new Set(crds.map(uidOf));
  const guessed = likelySubchartCrds(graph, release).filter((crd) => !known.has(uidOf(crd)));

  const groups: [string, Ref[]][] = [
    ['marked to stay, or no longer its own', keptIn(graph, release).map(({ object }) => refOf(object))],
    ['the claims of its StatefulSets, with their data', claimsOf(graph, release).map(refOf)],
    ["the chart's CRDs, with their instances", crds.map(refOf)],
    ["CRDs that may be its subcharts', with their instances", guessed.map(refOf)],
    ['the objects of its hooks', [...hooks.map(refOf), ...made]],
  ];
  return groups.flatMap(([what, refs]) => {
    const names = uniqueBy(refs, nameKey).filter(stays).map(describeRef);
    return names.length > 0 ? `Stays behind (${what}): ${listed(names, MOST_NAMES)}.` : [];
  });
}

/** Those that a retention policy deletes have their StatefulSet or its Pod as an owner. */
function claimsOf(graph: Graph, { manifests, namespace: home }: HelmRelease): KubeObject[] {
  return manifests
    .filter((manifest) => isKind(manifest, builtin.statefulSet))
    .flatMap((manifest) => {
      const { name = '', namespace = home } = manifest.metadata;
      const set = { ...manifest, metadata: { name, namespace, uid: '' } };
      return graph.list(builtin.claim, { namespace }).objects.filter((claim) => isClaimOfSet(claim, set));
    })
    .filter(({ metadata }) => !metadata.ownerReferences?.length);
}
