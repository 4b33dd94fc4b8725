import type { Graph } from '../../graph/graph.ts';
import { helmReleaseOf } from '../../graph/identity.ts';
import { refIn } from '../../graph/manifests.ts';
import { parseSelector } from '../../graph/selector-text.ts';
import type { SourceManifest } from '../../input/manifests.ts';
import { InputError } from '../../model/errors.ts';
import { checkNamespace } from '../../model/namespace.ts';
import { type KubeObject, uidOf } from '../../model/object.ts';
import { type HelmRelease, idOf, isOfPreDeleteHook, keptIn, removableIn } from '../../plan/helm/release.ts';
import type { TeardownRequest } from '../../plan/teardown/teardown.ts';
import { resolveKind, resolveTargets } from '../../read/targets.ts';
import { type Found, findTargets, type SelectedTargets } from './targets.ts';

/** What is to be deleted, in one of three ways: `targets`, `filename` or `helmRelease`; and on what terms. */
export interface DeleteChoices {
  /** `TYPE/NAME…`, `TYPE NAME…`, or types for `selector`. */
  targets?: string[];
  filename?: string[];
  recursive?: boolean;
  /** The name of a Helm release whose records are in `namespace`. */
  helmRelease?: string;
  /** Leaves out the Helm release's pre-delete and post-delete hooks. */
  noHooks?: boolean;
  selector?: string;
  /** In place of the client's. A manifest that names another is an error. */
  namespace?: string;
  allNamespaces?: boolean;
  /** What to do about objects outside the targets that would be stranded. Default: `refuse`. */
  outside?: TeardownRequest['outside'];
  allowGaps?: boolean;
  ignoreNotFound?: boolean;
}

/** The same, with its files and its Helm release read. */
export interface Asked extends DeleteChoices, Pick<TeardownRequest, 'retainVolumes'> {
  defaultNamespace: string;
  manifests?: SourceManifest[];
  release?: HelmRelease;
}

export function findAsked(graph: Graph, asked: Asked, remembered: readonly KubeObject[]): Found & TeardownRequest {
  if (asked.release) return findHelmRelease(graph, asked.release, remembered);
  const found = findTargets(graph, selectionOf(graph, asked), remembered);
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
    (it) => (helmReleaseOf(it) === idOf(release) || isRecord(it)) && !graph.snapshot.entryWithUid(it.metadata.uid),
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
  if (!selector) return { type: 'named', refs: resolveTargets(kinds, words, namespace).map(({ ref }) => ref) };
  const resources = words.flatMap((word) => word.split(',')).map((type) => resolveKind(kinds, type));
  return { type: 'matching', resources, matches, namespace: asked.allNamespaces ? undefined : namespace };
}
