// Which objects a repair is about. They are chosen once, and known by UID from then on.

import { scan } from '../../diagnose/diagnose.ts';
import { youngOperations } from '../../diagnose/helm/scan-warnings.ts';
import { stuckReleases } from '../../diagnose/helm/stuck.ts';
import { relevantContent } from '../../diagnose/relevance.ts';
import { everything, instancesOf } from '../../graph/contents.ts';
import type { Graph, Listing } from '../../graph/graph.ts';
import { parseSelector } from '../../graph/selector-text.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import { UsageError } from '../../model/errors.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { nameKey, nameKeyOf, type Ref, refOf } from '../../model/ref.ts';
import { resolveKind, resolveKinds, resolveTargets, type Target } from '../../read/targets.ts';
import type { KindIndex } from '../../snapshot/kinds.ts';
import { checkNotBlank } from '../usage.ts';

export interface FixTargets {
  /** `TYPE/NAME…`, `TYPE/NAMESPACE/NAME…`, `TYPE NAME…`, or types for `selector`, `all` and `allNamespaces`. */
  target?: string[];
  namespace?: string;
  /** The objects that have these labels, as if each were named. */
  selector?: string;
  /** The objects that are being deleted and, if no type is given, the stuck Helm releases. */
  all?: boolean;
  /** Looks in every namespace. Without `selector`, it implies `all`. */
  allNamespaces?: boolean;
  /** Milliseconds for which a silent Helm counts as still at work. */
  stuckAfter?: number;
}

export interface Selection {
  refs: Ref[];
  /** False: a list could not be read, so there may be more. */
  isComplete: boolean;
  /** What was passed over. */
  warnings: string[];
}

export function isByName({ selector, all, allNamespaces }: FixTargets): boolean {
  return selector === undefined && !all && !allNamespaces;
}

export function checkTargets(asked: FixTargets): void {
  const { target = [], selector, namespace, all, allNamespaces } = asked;
  checkNotBlank({ selector }, 'a label');
  parseSelector(selector ?? '');
  if (allNamespaces && namespace) throw new UsageError('-A goes without -n');
  if (all && selector) throw new UsageError('--all goes without -l');
  if (target.length === 0 && (selector || isByName(asked)))
    throw new UsageError('say what to repair: TYPE/NAME…, TYPE -l LABELS, TYPE --all, or -A');
  if (!isByName(asked) && (target.length > 1 || target[0]?.includes('/')))
    throw new UsageError('-l, --all and -A take types and no names, such as: fix pods,pvc -l app=shop');
}

/** As kubectl reads them. `TYPE/NAMESPACE/NAME` lets one command name objects of several namespaces. */
export function namedTargets(kinds: KindIndex, words: readonly string[], namespace: string | undefined): Target[] {
  if (!words.every((word) => word.includes('/'))) return resolveTargets(kinds, words, namespace);
  return words.flatMap((word) => {
    const [, type, home, name] = /^([^/]+)\/([^/]+)\/([^/]+)$/.exec(word) ?? [];
    if (!type) return resolveTargets(kinds, [word], namespace);
    if (!resolveKind(kinds, type).namespaced) throw new UsageError(`"${word}": a ${type} is in no namespace`);
    return resolveTargets(kinds, [`${type}/${name}`], home);
  });
}

export function selectTargets(graph: Graph, asked: FixTargets, namespace: string | undefined): Selection {
  const scope = asked.allNamespaces ? undefined : namespace;
  const listings = isByName(asked) ? [] : matching(graph, asked, scope);
  const chosen = isByName(asked)
    ? namedTargets(graph.kinds, asked.target ?? [], namespace).map(({ ref }) => ref)
    : listings.flatMap(({ objects }) => objects.map(refOf));
  const isAskedFor = ({ metadata }: KubeObject): boolean =>
    !asked.namespace || (metadata.namespace ?? asked.namespace) === asked.namespace;
  // A CRD that is being deleted waits for its instances, and so leads to them by itself.
  for (const crd of chosen.flatMap((ref) => (isKind(ref, builtin.crd) && graph.get(ref)) || []))
    if (!isTerminating(crd))
      listings.push(narrowed(instancesOf(graph, crd), (it) => isTerminating(it) && isAskedFor(it)));
  return {
    refs: uniqueBy([...chosen, ...listings.flatMap(({ objects }) => objects.map(refOf))], nameKey),
    isComplete: listings.every(({ trust }) => trust !== undefined),
    warnings: asked.target?.length ? [] : youngOperations(graph, everything(graph, scope).objects, asked.stuckAfter),
  };
}

function matching(
  graph: Graph,
  { target: [types] = [], selector, stuckAfter }: FixTargets,
  namespace?: string,
): Listing[] {
  // Pods within their grace period are in every busy cluster.
  const isDue = ({ metadata }: KubeObject): boolean =>
    !metadata.deletionGracePeriodSeconds || Date.parse(metadata.deletionTimestamp ?? '') <= graph.now;
  if (types === undefined) {
    const { objects } = everything(graph, namespace);
    const { trust } = relevantContent(graph, namespace);
    const records = stuckReleases(graph, objects, { stuckAfter }).flatMap((verdict) => verdict.objects);
    return [{ objects: [...objects.filter((it) => isTerminating(it) && isDue(it)), ...records], trust }];
  }
  return resolveKinds(graph.kinds, types).map((resource) => {
    const listing = graph.list(resource, { namespace: resource.namespaced ? namespace : undefined });
    if (selector === undefined) return narrowed(listing, isTerminating);
    const labelled = narrowed(listing, parseSelector(selector));
    return narrowed(labelled, mayBeInTrouble(graph, labelled.objects));
  });
}

/** To diagnose a living object takes a scan of its namespace. One scan for all of them tells which are worth their own. */
function mayBeInTrouble(graph: Graph, objects: readonly KubeObject[]): (object: KubeObject) => boolean {
  const isPlain = (object: KubeObject): boolean => !isTerminating(object) && object.metadata.namespace !== undefined;
  const homes = groupBy(objects.filter(isPlain), ({ metadata }) => metadata.namespace);
  const involved = new Set(
    [...homes.keys()]
      .flatMap((namespace) => scan(graph, { namespace, atAnyAge: true }))
      .flatMap(({ culprit, objects }) => [
        culprit && nameKey(culprit),
        ...objects.flatMap((object) => [object.metadata, ...ownersOf(object)].map(({ uid }) => uid)),
      ]),
  );
  return (object) => !isPlain(object) || involved.has(object.metadata.uid) || involved.has(nameKeyOf(object));
}

function narrowed(listing: Listing, test: (object: KubeObject) => boolean): Listing {
  return { ...listing, objects: listing.objects.filter(test) };
}
