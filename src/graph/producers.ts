import { groupBy } from '../model/collections.ts';
import { conditionsOf, hasCondition, isRecord } from '../model/fields.ts';
import { type Condition, type KubeObject, ownersOf } from '../model/object.ts';
import { fingerprint, isAmong, isFingerprint } from '../secrets/fingerprint.ts';
import type { Graph } from './graph.ts';
import { ownerState } from './owners.ts';

const DEEPEST_LINEAGE = 5;
const MOST_NAMESAKES = 10;
const LONG_LIST = 13;
const QUANTITY =
  /\b(length|replicas|completions|parallelism|count|size|limit|instances|desired|shards|partitions|number|copies|keep|retain|retention)\b|^max(imum)?$/;
/** `diskSize` and `portNumber` count no objects. */
const OTHER_MEASURE =
  /\b(port|disk|volume|storage|memory|cpu|bytes?|[kmgt]i?b|[kmgt]i|seconds|time|timeout|project|account|rate|buffer|cache|connections?)\b/;
const ATTEMPTS = /revision|collision|attempt|retr(y|ies)|failures/;
const BAD_WHEN_TRUE = /fail|error|degraded|stalled|pressure/i;
const FINE_WHEN_FALSE = /paused|suspended|deleting|reconciling|progressing|issuing/i;

/** The owners above an object, whole and nearest first. Undefined when one cannot be read, or the object is an orphan. */
export function lineageOf(graph: Graph, object: KubeObject): KubeObject[] | undefined {
  const lineage: KubeObject[] = [];
  let generation = [object];
  for (let depth = 0; depth < DEEPEST_LINEAGE; depth++) {
    const states = generation.flatMap((child) => ownersOf(child).map((owner) => ownerState(graph, child, owner)));
    const alive = states.filter((found) => found.state === 'alive');
    generation = alive.flatMap(({ owner }) => graph.whole(owner) ?? []);
    if (generation.length < alive.length || states.some(({ state }) => state === 'unknown')) return undefined;
    lineage.push(...generation);
  }
  return lineage.length > 0 ? lineage : undefined;
}

/** An ownerless object often carries its producer's name, as the stem of its own or in a label or annotation. */
export function namesakesOf(
  graph: Graph,
  object: KubeObject,
  stem: string,
  neighbours: readonly KubeObject[],
): KubeObject[] {
  const { labels = {}, annotations = {}, namespace } = object.metadata;
  const names = new Set([stem.replace(/[-.]$/, ''), ...Object.values(labels), ...Object.values(annotations)]);
  const byNamespace = graph.memo(neighbours, '', () => groupBy(neighbours, ({ metadata }) => metadata.namespace));
  const near = byNamespace.get(namespace) ?? [];
  // A namespace may hold hundreds of families, and to hide a name costs a hash.
  const positionsOf = (name: string): number[] => {
    const isHidden = isFingerprint(name);
    const spell = isHidden ? fingerprint : String;
    const index = graph.memo(near, `${isHidden}`, () => groupBy(near.keys(), (at) => spell(near[at]?.metadata.name)));
    return index.get(name) ?? [];
  };
  return [...new Set([...names].flatMap(positionsOf))]
    .sort((a, b) => a - b)
    .flatMap((at) => near[at] ?? [])
    .filter(({ kind }) => kind !== object.kind)
    .slice(0, MOST_NAMESAKES)
    .flatMap((namesake) => graph.whole(namesake) ?? []);
}

/** Whether the producer wants about this many: by a number, by a list as long, or by naming them. */
export function asksFor(producer: KubeObject, objects: readonly KubeObject[]): boolean {
  const enough = objects.length / 2;
  const desired = numbersIn(producer.status).filter(({ key }) => /desired/i.test(key));
  const isQuantity = (key: string): boolean => QUANTITY.test(spaced(key)) && !OTHER_MEASURE.test(spaced(key));
  // Any spec has some list or map with a handful of entries, so a short one must fit exactly.
  const isEnough = ({ key, value }: Figure): boolean =>
    key === 'length' && value < LONG_LIST ? value === objects.length : value >= enough;
  if ([...numbersIn(producer.spec), ...desired].some((figure) => isEnough(figure) && isQuantity(figure.key)))
    return true;
  // Shards, each with its replicas.
  const factors = numbersIn(producer.spec).filter(({ key }) => key !== 'length' && isQuantity(key));
  if (factors.some((a) => factors.some((b) => a !== b && a.value * b.value === objects.length))) return true;
  const words = new Set(JSON.stringify([producer.spec, producer.status]).split(/[^\w.:-]+/));
  return objects.filter(({ metadata }) => isAmong(words, metadata.name)).length >= enough;
}

export interface Figure {
  key: string;
  value: number;
}

/** A count of tries in the producer's status, such as a revision, that has kept pace with `made`. */
export function attemptsOf(producer: KubeObject, made: number): Figure | undefined {
  return numbersIn(producer.status).find(({ key, value }) => ATTEMPTS.test(spaced(key)) && value >= made / 2);
}

/** `Ready=False` is a consequence, so a more specific condition, and one that explains itself, comes first. */
export function failingConditionOf(producer: KubeObject): Condition | undefined {
  const isBad = ({ type, status }: Condition): boolean =>
    BAD_WHEN_TRUE.test(type) ? status === 'True' : status === 'False' && !FINE_WHEN_FALSE.test(type);
  const speaksOfError = ({ reason = '', message = '' }: Condition): boolean =>
    /error|fail|denied|invalid/i.test(reason + message);
  const telling = (condition: Condition): number =>
    2 * Number(speaksOfError(condition)) + Number(condition.type !== 'Ready' && Boolean(condition.message));
  // On an object that is ready, `Hibernated=False` and its like are states, not failures.
  const isReady = hasCondition(producer, 'Ready', 'Available');
  return conditionsOf(producer)
    .filter((condition) => isBad(condition) && (!isReady || condition.status === 'True' || speaksOfError(condition)))
    .sort((a, b) => telling(b) - telling(a))[0];
}

/** Each number with its key. A list or a map counts as its `length`. */
function numbersIn(value: unknown, key = ''): Figure[] {
  if (typeof value === 'number') return [{ key, value }];
  const entries = isRecord(value) || Array.isArray(value) ? Object.entries(value) : [];
  return [{ key: 'length', value: entries.length }, ...entries.flatMap(([inner, item]) => numbersIn(item, inner))];
}

/** `maxReplicas` as `max replicas`. */
function spaced(key: string): string {
  return key.replace(/(?<=[a-z])(?=[A-Z](?!$))|[-_]/g, ' ').toLowerCase();
}
