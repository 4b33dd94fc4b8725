// Compares what two runs have made, although no two runs share a namespace, a UID or a timestamp. Pure.

import { hash } from 'node:crypto';
import { getOrCreate, groupBy } from '../../model/collections.ts';
import { MINUTE } from '../../model/duration.ts';
import { stringifyExactly } from '../../model/exact-json.ts';
import { isRecord, stringAt } from '../../model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { describeRef, groupKindOf, groupOf } from '../../model/ref.ts';

export type Problem = 'stuck' | 'runaway' | 'leak' | 'mismatch' | 'restless';

export interface Difference {
  problem: Problem;
  text: string;
  /** The same in each run that goes wrong in this way, where the text holds names that are made up afresh. */
  gist?: string;
}

export interface Named {
  namespace?: string;
  name: string;
}

/** One object, or one thing outside the cluster. */
export interface Item extends Named {
  kind: string;
  /** The finalizers that keep it, if it is being deleted. */
  heldBy?: string[];
  /** The values at each path. Lists have no order, so their elements share a path. */
  fields: [path: string, value: string][];
}

export type State = Item[];

/** Replaces a name that is made up afresh in each run with `*`. */
export type Mask = (named: Named) => Named;

/** The state after one step of two clean runs. Whatever differs between them is noise. */
interface Expectation {
  first: State;
  second: State;
  mask: Mask;
  /** In a teardown, the state before the steps. A restart may bring a field back to it sooner than a clean run does. */
  initial?: State;
}

export interface Capture {
  runId: string;
  isDead(uid: string): boolean;
  ignoreFields?: readonly string[];
}

const UID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)/g;
const BOOKKEEPING =
  /^metadata\.(name|namespace|uid|resourceVersion|generation|managedFields|deletion\w+)$|\.observedGeneration$/;
/** A record of past attempts, in which a fault rightly leaves its mark. */
const HISTORY = /^status\.(.+\.)?(history|\w+History)$/;
const WORKLOAD_GROUPS = ['apps', 'batch'];
/** What Kubernetes' own controllers write on a workload. It tells the history and the timing, not the outcome. */
const ROLLOUT = /^status$|^metadata\.annotations\.(deployment\.kubernetes\.io\/revision|deprecated\.daemonset\..*)$/;

export function withoutRunId(text: string, runId: string): string {
  return text.replaceAll(runId, '<run>');
}

/** A time further ahead is an expiry or a schedule, and no retry. */
const LONGEST_RETRY = 2 * MINUTE;

/** Milliseconds until the last retry that the operator has announced, by writing its time on an object. */
export function announcedPause(objects: readonly KubeObject[], now: number): number {
  const pauses = (stringifyExactly(objects).match(TIME) ?? []).map((time) => Date.parse(time) - now);
  return Math.max(0, ...pauses.filter((pause) => pause <= LONGEST_RETRY));
}

export function captureState(objects: readonly KubeObject[], external: readonly string[], capture: Capture): State {
  const { runId } = capture;
  const things = external.map((name) => ({ kind: 'external', name: withoutRunId(name, runId), fields: [] }));
  return [...objects.map((object) => itemOf(object, capture)), ...things];
}

function itemOf(object: KubeObject, { runId, isDead, ignoreFields = [] }: Capture): Item {
  const plain = (text: string): string =>
    withoutRunId(text, runId)
      .replace(UID, (uid) => (isDead(uid) ? '<uid of a deleted object>' : '<uid>'))
      .replace(TIME, '<time>');
  const fields: Item['fields'] = [];
  const isWorkload = WORKLOAD_GROUPS.includes(groupOf(object.apiVersion));
  const visit = (value: unknown, path: string): void => {
    if (BOOKKEEPING.test(path) || ignoreFields.includes(path) || (isWorkload && ROLLOUT.test(path))) return;
    if (Array.isArray(value) && HISTORY.test(path)) return;
    if (Array.isArray(value)) for (const element of value) visit(element, path + labelOf(element));
    else if (isRecord(value)) for (const key in value) visit(value[key], path ? `${path}.${plain(key)}` : key);
    else if (object.kind === 'Secret' && /^data\.|last-applied/.test(path)) fields.push([path, digestOf(value)]);
    else fields.push([path, plain(stringifyExactly(value))]);
  };
  visit(object, '');
  const { namespace, name } = object.metadata;
  return {
    kind: groupKindOf(object),
    namespace: namespace && withoutRunId(namespace, runId),
    name: withoutRunId(name, runId),
    heldBy: isTerminating(object) ? finalizersOf(object).map(plain) : undefined,
    fields,
  };
}

/** Keeps the fields of one condition apart from another's. */
function labelOf(element: unknown): string {
  const type = stringAt(element, 'type');
  return type ? `[${type}]` : '';
}

function digestOf(secret: unknown): string {
  return `<secret ${hash('sha256', String(secret)).slice(0, 6)}>`;
}

/** A name is stable if both clean runs used it. */
export function learnMask(first: readonly Named[], second: readonly Named[]): Mask {
  const wordsOf = (all: readonly Named[]): string[] => all.flatMap(({ namespace, name }) => [namespace ?? '', name]);
  const seen = new Set(wordsOf(first));
  const stable = new Set(wordsOf(second).filter((word) => seen.has(word)));
  const mask = (word: string): string => (stable.has(word) ? word : '*');
  return ({ namespace, name }) => ({ namespace: namespace && mask(namespace), name: mask(name) });
}

/** How `actual` departs from the clean runs, the gravest first. */
export function compareStates(actual: State, { first, second, mask, initial = [] }: Expectation): Difference[] {
  const keyOf = (item: Item): string => describeRef({ kind: item.kind, ...mask(item) });
  const [got, one, other] = [groupBy(actual, keyOf), groupBy(first, keyOf), groupBy(second, keyOf)];
  const before = groupBy(initial, keyOf);
  const differences = [...new Set([...got.keys(), ...one.keys()])].flatMap((key) => {
    const [items, expected] = [got.get(key) ?? [], one.get(key) ?? []];
    const counted = compareCounts(key, items, expected);
    return counted ? [counted] : compareFields(key, items, expected, other.get(key) ?? [], before.get(key));
  });
  const order: Problem[] = ['stuck', 'leak', 'mismatch'];
  return differences.sort((a, b) => order.indexOf(a.problem) - order.indexOf(b.problem));
}

function compareCounts(key: string, items: Item[], expected: Item[]): Difference | undefined {
  const [held, expectedHeld] = [items.filter((item) => item.heldBy), expected.filter((item) => item.heldBy)];
  const [stuck] = held;
  if (stuck && held.length > expectedHeld.length) {
    const finalizers = stuck.heldBy?.join(', ') || 'its grace period';
    const text = `${describeRef(stuck)} is still being deleted, held by ${finalizers}`;
    return { problem: 'stuck', text, gist: `${key} is held by ${finalizers}` };
  }
  if (items.length > expected.length) {
    const text = expected.length
      ? `${key}: there are ${items.length}, and a clean run has ${expected.length}`
      : `${items.map(describeRef).join(', ')} should not exist`;
    return { problem: 'leak', text, gist: `${key} leaks` };
  }
  if (items.length < expected.length) {
    const text = items.length ? `: there are ${items.length}, and a clean run has ${expected.length}` : ' is missing';
    return { problem: 'mismatch', text: key + text };
  }
  if (held.length < expectedHeld.length) return { problem: 'mismatch', text: `${key} should be terminating` };
  return undefined;
}

function compareFields(key: string, items: Item[], first: Item[], second: Item[], initial?: Item[]): Difference[] {
  const before = initial && valuesOf(initial);
  const [got, one, other] = [valuesOf(items), valuesOf(first), valuesOf(second)];
  const shared = [...one.keys()].filter((path) => other.has(path));
  // Where the clean runs disagree on which fields exist, the keys themselves are random, and a new one says nothing.
  const hasRandomKeys = shared.length < Math.max(one.size, other.size);
  const paths = new Set(hasRandomKeys ? shared : [...shared, ...got.keys()]);
  return [...paths].flatMap((path): Difference[] => {
    const [value, expected] = [got.get(path), one.get(path)];
    const isNoise = expected !== other.get(path);
    if (isNoise ? value !== undefined : value === expected) return [];
    if (before && value === before.get(path)) return [];
    return [{ problem: 'mismatch', text: `${key}: ${path} is ${value ?? 'unset'}, not ${expected ?? 'unset'}` }];
  });
}

function valuesOf(items: Item[]): Map<string, string> {
  const values = new Map<string, string[]>();
  for (const [path, value] of items.flatMap((item) => item.fields)) getOrCreate(values, path, () => []).push(value);
  return new Map([...values].map(([path, list]) => [path, list.sort().join(', ')]));
}

/** The kinds that grew with each sample, to more than any of the clean states holds. */
export function findRunaways(samples: readonly State[], clean: readonly State[]): Difference[] {
  return [...new Set(samples.at(-1)?.map((item) => item.kind))].flatMap((kind): Difference[] => {
    const countIn = (state: State): number => state.filter((item) => item.kind === kind).length;
    const counts = samples.map(countIn);
    const most = Math.max(0, ...clean.map(countIn));
    const isGrowing = counts.every((count, index) => count > (counts[index - 1] ?? -1));
    if (!isGrowing || (counts.at(-1) ?? 0) <= most) return [];
    return [{ problem: 'runaway', text: `each retry adds a ${kind}: ${counts.join(', ')}; a clean run has ${most}` }];
  });
}
