import type { Graph } from '../graph/graph.ts';
import { LargeInteger } from '../model/exact-json.ts';
import { conditionsOf, stringAt, valueAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { ASSIGNED, type Family, withoutOwnName } from './families.ts';

export type Resemblance = 'same' | 'same-but-for-random-values' | 'different' | 'unknown';

const SAMPLES = 6;
/** Fields that tell one try from the next, and nothing else. */
const PER_TRY =
  /^(nonce|salt|seed|timestamp|(created|requested|generated)At|(request|attempt|trace|correlation)I[dD])$/;
/** A name says whom or what the object is for, however random it looks. */
const NAMING = /(^n|N)ames?$/;
/** A UUID, a hash or a token: one run of letters and digits, with both. */
const RANDOM = /^(?=.*\d)(?=.*[a-z])([a-z\d]{8,}|[a-f\d-]{36})$/i;

/** Compares a few members from across the family's life. Secrets, whose values are never read, go by annotations. */
export function resemblanceOf(graph: Graph, family: Family): Resemblance {
  const samples = samplesOf(graph, family);
  if (samples.length < SAMPLES / 2) return 'unknown';
  const agreeWithout = (isNoise: (key: string, value: unknown) => boolean): boolean =>
    new Set(samples.map((sample) => contentOf(sample, isNoise))).size === 1;
  if (agreeWithout(isIncidental)) return 'same';
  return agreeWithout((key, value) => isIncidental(key) || isRandom(key, value))
    ? 'same-but-for-random-values'
    : 'different';
}

/** Jobs, backups and pipeline runs that have finished are a record of work that was done. */
export function isHistory(graph: Graph, family: Family): boolean {
  const samples = samplesOf(graph, family);
  return samples.length > 0 && samples.filter(hasFinished).length >= samples.length / 2;
}

function samplesOf(graph: Graph, { members }: Family): KubeObject[] {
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
  return conditionsOf(object).some(({ type, status }) => status === 'True' && endings.includes(type));
}

function contentOf(object: KubeObject, isNoise: (key: string, value: unknown) => boolean): string {
  const { metadata, status: _, ...body } = object;
  const content = object.kind === 'Secret' ? metadata.annotations : body;
  const text = JSON.stringify(content ?? {}, (key, value) =>
    isNoise(key, value) ? undefined : value instanceof LargeInteger ? value.digits : value,
  );
  return withoutOwnName(text, object).replace(/kube-api-access-\w+/g, '');
}

function isIncidental(key: string): boolean {
  return ASSIGNED.test(key) || PER_TRY.test(key);
}

function isRandom(key: string, value: unknown): boolean {
  return typeof value === 'string' && !NAMING.test(key) && RANDOM.test(value);
}
