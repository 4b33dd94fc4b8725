import type { Graph } from '../../graph/graph.ts';
import { parseSelector } from '../../graph/selector-text.ts';
import type { SourceManifest } from '../../input/manifests.ts';
import { InputError } from '../../model/errors.ts';
import { checkNamespace } from '../../model/namespace.ts';
import type { KubeObject } from '../../model/object.ts';
import { resolveKind, resolveTargets } from '../../read/targets.ts';
import { refIn } from './manifests.ts';
import { type FoundRelease, findRelease, type Release } from './release.ts';
import { findTargets, type Selection } from './targets.ts';

/** What is to be deleted, in one of three ways: `targets`, `filename` or `helmRelease`. */
export interface DeleteTargets {
  /** `TYPE/NAME…`, `TYPE NAME…`, or types for `selector`. */
  targets?: string[];
  filename?: string[];
  recursive?: boolean;
  helmRelease?: string;
  selector?: string;
  /** In place of the client's. A manifest that names another is an error. */
  namespace?: string;
  allNamespaces?: boolean;
}

/** The same, with its files and its release read. */
export interface Asked extends DeleteTargets {
  defaultNamespace: string;
  manifests?: SourceManifest[];
  release?: Release;
}

export function findAsked(graph: Graph, asked: Asked, remembered: readonly KubeObject[]): FoundRelease {
  if (asked.release) return findRelease(graph, asked.release, remembered);
  return { ...findTargets(graph, selectionOf(graph, asked), remembered), kept: [] };
}

function selectionOf({ kinds }: Graph, asked: Asked): Selection {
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
