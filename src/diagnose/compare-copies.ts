import { contentOf, hasOrigin, type IsIgnored, isPerTry } from '../graph/copy-proof.ts';
import type { Graph } from '../graph/graph.ts';
import { isWorking } from '../graph/traits.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import { DAY } from '../model/duration.ts';
import { hasCondition, isRecord, numberAt, stringAt, valueAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { shapeOf } from '../secrets/fingerprint.ts';
import { type Family, hasRandomNames, withoutOwnName } from './families.ts';

/** The closest first. From `but-for-random-values` on, what differs may be the identity of something real. */
export type Likeness = 'same' | 'but-for-retries' | 'but-for-random-values' | 'different';

const SAMPLES = 6;
/** These say whom or what the object is for, however random they look. */
const NAMING = /(^n|N)ames?$|^(image|version|tag)$/;

/**
 * How alike most of a few members from across the family's life are, as far as a snapshot shows. It informs a finding,
 * and deletes nothing. Secrets, whose values are never read, go by their metadata.
 */
export function compareCopies(graph: Graph, family: Family): Likeness {
  const samples = samplesOf(graph, family.members);
  const agreeOn = (content: (sample: KubeObject) => string): boolean =>
    [...groupBy(samples, content).values()].some(({ length }) => length > SAMPLES / 2);
  const agreeWithout = (isIgnored: IsIgnored): boolean =>
    agreeOn((sample) => withoutOwnName(contentOf(sample, isIgnored), sample));
  if (agreeOn((sample) => contentOf(sample))) return 'same';
  if (agreeOn((sample) => contentOf(sample, isPerTry))) return 'but-for-retries';
  return agreeWithout(isRandom) ? 'but-for-random-values' : 'different';
}

/** Jobs, backups and pipeline runs that have finished are a record of work that was done. */
export function isHistory(graph: Graph, family: Family): boolean {
  return holdsOfMost(graph, family.members, hasFinished);
}

/** Running Pods, ready workloads and renewed Leases are in use, and what has a time to live goes by itself. */
export function isLookedAfter(graph: Graph, members: Family['members']): boolean {
  return holdsOfMost(graph, members, (object) => {
    if (isKind(object, builtin.pod)) return stringAt(object, 'status.phase') === 'Running';
    if (numberAt(object, 'status.readyReplicas')) return true;
    // Someone chose its name, and its operator keeps it ready.
    if (!hasOrigin(object) && !hasRandomNames(members) && isWorking(object)) return true;
    if (isKind(object, builtin.lease)) return graph.now - Date.parse(stringAt(object, 'spec.renewTime') ?? '') < DAY;
    return (
      isRecord(object.spec) && Object.keys(object.spec).some((key) => key.startsWith('ttl')) && hasFinished(object)
    );
  });
}

function holdsOfMost(graph: Graph, members: Family['members'], test: (sample: KubeObject) => boolean): boolean {
  const samples = samplesOf(graph, members);
  return samples.length > 0 && samples.filter(test).length >= samples.length / 2;
}

function samplesOf(graph: Graph, members: Family['members']): KubeObject[] {
  const step = (members.length - 1) / (SAMPLES - 1);
  return Array.from({ length: SAMPLES }, (_, index) => members[Math.floor(index * step)] ?? members[0]).flatMap(
    (member) => graph.whole(member) ?? [],
  );
}

function hasFinished(object: KubeObject): boolean {
  const state = stringAt(object, 'status.phase') ?? stringAt(object, 'status.state') ?? '';
  if (/^(succeeded|completed?)$/i.test(state) || valueAt(object, 'status.completionTime')) return true;
  // A failed Job has run its course. On other kinds, `Failed` may be why there are so many.
  const endings = ['Complete', 'Completed', 'Succeeded', ...(object.kind === 'Job' ? ['Failed'] : [])];
  return hasCondition(object, ...endings);
}

function isRandom(key: string, value: unknown): boolean {
  return (
    isPerTry(key) ||
    /revision$/i.test(key) ||
    (!NAMING.test(key) && typeof value === 'string' && shapeOf(value) === 'random')
  );
}
