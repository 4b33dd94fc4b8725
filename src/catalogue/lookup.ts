import { getOrCreate } from '../model/collections.ts';
import type { Catalogue, FinalizerEntry } from './catalogue.ts';

/** Every rule asks for every object. Some finalizers hold a UID, so the answers are not kept for ever. */
const answers = new WeakMap<FinalizerEntry[], Map<string, FinalizerEntry | undefined>>();
const MOST_ANSWERS = 10_000;

/**
 * The entry that fits best: a user's before a bundled one, then an exact name, then the longest prefix or suffix, then
 * one limited to the kind, then the first. `kind` is `Kind` or `Kind.group`.
 */
export function finalizerEntry(catalogue: Catalogue, finalizer: string, kind: string): FinalizerEntry | undefined {
  const known = getOrCreate(answers, catalogue.finalizers, () => new Map());
  if (known.size >= MOST_ANSWERS) known.clear();
  return getOrCreate(
    known,
    `${kind} ${finalizer}`,
    () =>
      catalogue.finalizers
        .filter((entry) => fitsName(entry, finalizer) && (entry.kinds?.some((one) => sameKind(one, kind)) ?? true))
        .sort(byFit)[0],
  );
}

/** Whether a whole name fits a pattern in which `*` stands for any run of characters, or none. */
export function matchesName(pattern: string, name: string): boolean {
  if (!pattern.includes('*')) return name === pattern;
  const [first = '', ...parts] = pattern.split('*');
  const last = parts.pop() ?? '';
  let at = first.length;
  for (const part of parts) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && at <= name.length - last.length;
}

function fitsName({ finalizer: name, match }: FinalizerEntry, finalizer: string): boolean {
  return match === 'exact' ? finalizer === name : matchesName(match === 'prefix' ? `${name}*` : `*${name}`, finalizer);
}

/** A kind written without its group fits that kind in any group. */
function sameKind(a: string, b: string): boolean {
  const [one, other] = [a.toLowerCase(), b.toLowerCase()];
  return one === other || one === other.split('.')[0] || other === one.split('.')[0];
}

function byFit(a: FinalizerEntry, b: FinalizerEntry): number {
  const first = (quality: (entry: FinalizerEntry) => unknown): number => Number(quality(b)) - Number(quality(a));
  return (
    first((entry) => entry.fromUser === true) ||
    first((entry) => entry.match === 'exact') ||
    first((entry) => entry.finalizer.length) ||
    first((entry) => entry.kinds !== undefined)
  );
}
