import type { Graph } from '../../graph/graph.ts';
import { helmReleaseOf } from '../../graph/identity.ts';
import { refIn } from '../../graph/manifests.ts';
import { parseSelector } from '../../graph/selector-text.ts';
import type { SourceManifest } from '../../input/manifests.ts';
import type { KubeClient } from '../../kube/api.ts';
import { InputError } from '../../model/errors.ts';
import { checkNamespace } from '../../model/namespace.ts';
import { type KubeObject, uidOf } from '../../model/object.ts';
import { namespacedName } from '../../model/ref.ts';
import { type HelmRelease, isOfPreDeleteHook, keptIn, removableIn } from '../../plan/helm/release.ts';
import type { Manner } from '../../plan/teardown/manner.ts';
import type { TeardownRequest } from '../../plan/teardown/teardown.ts';
import { resolveKinds, resolveTargets } from '../../read/targets.ts';
import { KindIndex } from '../../snapshot/kinds.ts';
import type { ManifestSource } from '../manifest-source.ts';
import { type Found, findTargets, type SelectedTargets } from './targets.ts';

export interface TeardownTerms extends Manner {
  /** What to do about objects outside the targets that would be stranded. Default: `refuse`. */
  outside?: TeardownRequest['outside'];
  allowGaps?: boolean;
}

/** What is to be deleted, in one of three ways: `targets`, manifests or `helmRelease`; and on what terms. */
export interface DeleteChoices extends ManifestSource, TeardownTerms {
  /** `TYPE/NAME…`, `TYPE NAME…`, or types for `selector`, `fieldSelector` or `all`. */
  targets?: string[];
  /** The name of a Helm release whose records are in `namespace`. */
  helmRelease?: string;
  /** Leaves out the Helm release's pre-delete and post-delete hooks. */
  noHooks?: boolean;
  selector?: string;
  fieldSelector?: string;
  /** Every object of the types. */
  all?: boolean;
  /** In place of the client's. A manifest that names another is an error. */
  namespace?: string;
  allNamespaces?: boolean;
  ignoreNotFound?: boolean;
  /** Also releases the finalizers that `fix --force` would, and no others. */
  releaseIfGone?: boolean;
}

/** The same, with its files and its Helm release read. */
export interface Asked extends DeleteChoices, Pick<TeardownRequest, 'retainVolumes'> {
  defaultNamespace: string;
  manifests?: SourceManifest[];
  release?: HelmRelease;
  /** The UIDs of the objects that `fieldSelector` picks. */
  withFields?: ReadonlySet<string>;
}

export function termsOf({ outside, allowGaps, cascade, gracePeriod, wait }: TeardownTerms): TeardownTerms {
  return { outside, allowGaps, cascade, gracePeriod, wait };
}

/** Whether the targets are types, whose objects are to be listed. */
export function selectsByType({ selector, fieldSelector, all }: DeleteChoices): boolean {
  return Boolean(selector || fieldSelector || all);
}

export function findAsked(graph: Graph, asked: Asked, remembered: readonly KubeObject[]): Found & TeardownRequest {
  if (asked.release) return findHelmRelease(graph, asked.release, remembered);
  // Only names and labels can pick out an object that has gone.
  const found = findTargets(graph, selectionOf(graph, asked), asked.all || asked.fieldSelector ? [] : remembered);
  return { ...found, named: new Set(found.targets.map(uidOf)) };
}

function findHelmRelease(
  graph: Graph,
  release: HelmRelease,
  remembered: readonly KubeObject[],
): Found & TeardownRequest {
  const { targets, unread } = findTargets(graph, { type: 'named', refs: removableIn(graph, release) }, remembered);
  const isRecord = ({ metadata: { namespace, labels } }: KubeObject): boolean =>
    namespace === release.namespace && labels?.owner === 'helm' && labels.name === release.name;
  const gone = remembered.filter(
    (it) =>
      (helmReleaseOf(it) === namespacedName(release) || isRecord(it)) && !graph.snapshot.entryWithUid(it.metadata.uid),
  );
  return {
    targets: [...targets, ...gone],
    absent: [],
    unread,
    records: release.records,
    kept: (latest) => keptIn(latest, release),
    isExpendable: (object) => isOfPreDeleteHook(release, object),
  };
}

function selectionOf({ kinds }: Graph, asked: Asked): SelectedTargets {
  const { targets: words = [], selector, manifests, namespace = asked.defaultNamespace } = asked;
  const matches = parseSelector(selector ?? '');
  if (manifests) {
    const refs = manifests
      .filter(({ manifest }) => matches(manifest))
      .map(({ manifest, position }) => {
        const ref = refIn(kinds, manifest, namespace);
        if (ref.namespace) checkNamespace(ref.namespace);
        if (!asked.namespace || !ref.namespace || ref.namespace === namespace) return ref;
        throw new InputError(position, `this object is in namespace ${ref.namespace}, and -n says ${namespace}`);
      });
    return { type: 'named', refs };
  }
  if (!selectsByType(asked))
    return { type: 'named', refs: resolveTargets(kinds, words, namespace).map(({ ref }) => ref) };
  const resources = resolveKinds(kinds, words.join(','));
  const { withFields, allNamespaces } = asked;
  const isSelected = (object: KubeObject): boolean => matches(object) && (withFields?.has(uidOf(object)) ?? true);
  return { type: 'matching', resources, matches: isSelected, namespace: allNamespaces ? undefined : namespace };
}

/** Only the server knows which fields of a kind may be selected by, and what they mean. */
export async function readWithFields(client: KubeClient, asked: Asked): Promise<Set<string> | undefined> {
  const { fieldSelector, targets = [], namespace: home = asked.defaultNamespace } = asked;
  if (!fieldSelector) return undefined;
  const resources = resolveKinds(new KindIndex(await client.discover(), true), targets.join(','));
  const lists = resources.map((resource) => {
    const namespace = resource.namespaced && !asked.allNamespaces ? home : undefined;
    return client.list(resource, { namespace, fieldSelector, metadataOnly: true });
  });
  return new Set((await Promise.all(lists)).flatMap(({ items }) => items.map(uidOf)));
}
