import { refIn } from '../execute/teardown/manifests.ts';
import { type FoundRelease, findRelease, type Release } from '../execute/teardown/release.ts';
import { findTargets, type Selection } from '../execute/teardown/targets.ts';
import type { Graph } from '../graph/graph.ts';
import { parseSelector } from '../graph/selector-text.ts';
import type { SourceManifest } from '../input/manifests.ts';
import { InputError } from '../model/errors.ts';
import { checkNamespace } from '../model/namespace.ts';
import type { KubeObject } from '../model/object.ts';
import { resolveKind, resolveTargets } from '../read/targets.ts';
import type { DeleteFlags } from './commands/delete.ts';

/** What the command line names, with its files and its release read. */
export interface Asked {
  words: string[];
  flags: DeleteFlags;
  /** The one that kubectl would use. */
  namespace: string;
  manifests?: SourceManifest[];
  release?: Release;
}

export function findAsked(graph: Graph, asked: Asked, remembered: readonly KubeObject[]): FoundRelease {
  if (asked.release) return findRelease(graph, asked.release, remembered);
  return { ...findTargets(graph, selectionOf(graph, asked), remembered), kept: [] };
}

function selectionOf({ kinds }: Graph, { words, flags, namespace, manifests }: Asked): Selection {
  const matches = parseSelector(flags.selector ?? '');
  if (manifests) {
    const refs = manifests
      .filter(({ manifest }) => matches(manifest))
      .map(({ manifest, position }) => {
        const ref = refIn(kinds, manifest, namespace);
        if (ref.namespace) checkNamespace(ref.namespace);
        if (!flags.namespace || !ref.namespace || ref.namespace === namespace) return ref;
        throw new InputError(position, `this object is in namespace ${ref.namespace}, and -n says ${namespace}`);
      });
    return { type: 'named', refs };
  }
  if (!flags.selector) return { type: 'named', refs: resolveTargets(kinds, words, namespace).map(({ ref }) => ref) };
  const resources = words.flatMap((word) => word.split(',')).map((type) => resolveKind(kinds, type));
  return { type: 'matching', resources, matches, namespace: flags.allNamespaces ? undefined : namespace };
}
