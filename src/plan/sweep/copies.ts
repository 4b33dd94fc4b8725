import type { Verdict } from '../../diagnose/diagnosis.ts';
import { stemOf } from '../../diagnose/families.ts';
import { type Digests, provenCopies } from '../../graph/copy-proof.ts';
import type { Graph } from '../../graph/graph.ts';
import { failingConditionOf } from '../../graph/producers.ts';
import { isCustom, isWorking } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { getOrCreate, groupBy } from '../../model/collections.ts';
import { leavesOf, valueAt } from '../../model/fields.ts';
import { finalizersOf, type KubeObject, ownersOf } from '../../model/object.ts';
import { listed } from '../../model/wording.ts';
import { fingerprint } from '../../secrets/fingerprint.ts';
import { isBuiltInGroup } from '../../snapshot/kinds.ts';
import { because, type SkipReason, usedBy } from './skip-reasons.ts';
import type { Users } from './users.ts';

export interface CopyOptions {
  /** By `stateOf`: copies that an earlier sweep planned for. Too few may be left to look like a runaway. */
  earlierCopies?: ReadonlySet<string>;
  /** By `stateOf`: of each copy as the server holds it, which no graph does. A copy without them is spared. */
  digests?: ReadonlyMap<string, Digests>;
}

/** Names one state of one object. */
export function stateOf({ metadata }: KubeObject): string {
  return `${metadata.uid} ${metadata.resourceVersion}`;
}

/** A copy is not condemned as an orphan is, so any sign that someone has put it to use keeps it. */
export function copySkipReasons(
  graph: Graph,
  users: Users,
  verdicts: readonly Verdict[],
  copies: ReadonlySet<KubeObject>,
  options: CopyOptions,
): (copy: KubeObject) => SkipReason | undefined {
  const proven = new Set(provenAmong(graph, verdicts, copies, options));
  const mentions = new Map<string | undefined, Map<string, KubeObject>>();
  return (copy) => {
    const { namespace, name } = copy.metadata;
    if (finalizersOf(copy).length > 0) return because(`has the finalizer ${listed(finalizersOf(copy))}`);
    if (users.dependentsOf(copy).length > 0) return because('has dependents');
    // A Service with a selector gets its Endpoints unasked.
    const [follower] = valueAt(graph.whole(copy), 'spec.selector') ? [] : users.followersOf(copy);
    if (follower) return usedBy(follower);
    if (isKind(copy, builtin.pod) && isWorking(graph.whole(copy) ?? copy)) return because('is running');
    if (!proven.has(copy)) return because('not proven to be a copy of the others; remove it with `unmoor delete`');
    const nearby = getOrCreate(mentions, namespace, () => mentionsIn(graph, namespace, copies));
    const mentioner = nearby.get(fingerprint(name)) ?? nearby.get(fingerprint(`${namespace}/${name}`));
    return mentioner && usedBy(mentioner);
  };
}

function provenAmong(
  graph: Graph,
  verdicts: readonly Verdict[],
  copies: ReadonlySet<KubeObject>,
  { digests, earlierCopies }: CopyOptions,
): KubeObject[] {
  const digestsOf = (copy: KubeObject): Digests | undefined => digests?.get(stateOf(copy));
  const isFailing = ({ culprit }: Verdict): boolean => {
    const producer = culprit && graph.get(culprit, { whole: true });
    return producer !== undefined && failingConditionOf(producer) !== undefined;
  };
  // What an interrupted sweep left is unchanged since its producer was judged, and is compared once more.
  const leftovers = groupBy(
    [...copies].filter((copy) => earlierCopies?.has(stateOf(copy))),
    (copy) => `${copy.metadata.namespace} ${ownersOf(copy)[0]?.uid} ${stemOf(copy)}`,
  );
  return [
    ...verdicts.flatMap((verdict) => provenCopies(verdict.objects, digestsOf, isFailing(verdict))),
    ...[...leftovers.values()].flatMap((family) => provenCopies(family, digestsOf, true)),
  ];
}

/** A random name in any field or key of a custom object is a reference, even where the field follows no convention. */
export function mentionsOf(object: KubeObject): string[] {
  const { labels, annotations } = object.metadata;
  const fields = isCustom(object) ? leavesOf({ ...object, metadata: { labels, annotations } }) : [];
  return fields
    .flatMap(({ path, key, value }) => [value, key, ...path.split('.')])
    .filter((it) => typeof it === 'string');
}

function mentionsIn(
  graph: Graph,
  namespace: string | undefined,
  copies: ReadonlySet<KubeObject>,
): Map<string, KubeObject> {
  const uids = new Set([...copies].map(({ metadata }) => metadata.uid));
  const custom = graph.kinds.stored.filter((kind) => !isBuiltInGroup(kind.group) && (kind.namespaced || !namespace));
  const { objects } = graph.listAll(custom, { namespace, whole: true });
  const mentions = new Map<string, KubeObject>();
  for (const object of objects.filter(({ metadata }) => !uids.has(metadata.uid))) {
    for (const text of mentionsOf(object)) mentions.set(fingerprint(text), object);
  }
  return mentions;
}
