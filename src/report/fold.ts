// On one screen, what is said of many objects is said once. `-v` and JSON keep each.

import { groupBy } from '../model/collections.ts';
import { describeRef, type Ref } from '../model/ref.ts';
import { formatCount } from '../model/wording.ts';

const MOST_REPEATS = 2;
const KIND_AND_NAME = /(?=\b([A-Z]\w* [\w./:-]*\w))/g;

/** Sentences that differ only in which of these objects they name become the first, with a count of the others. */
export function foldSentences(sentences: readonly string[], objects: readonly Ref[]): string[] {
  if (sentences.length <= MOST_REPEATS) return [...sentences];
  const names = new Set(objects.map(describeRef));
  const parts = sentences.map((text) => {
    const found = [...text.matchAll(KIND_AND_NAME)].find(([, it = '']) => names.has(it));
    const [name, index] = [found?.[1] ?? '', found?.index ?? 0];
    return { before: text.slice(0, index), name, after: text.slice(index + name.length) };
  });
  const groups = groupBy(parts, (part) => (part.name ? `${part.before}\n${part.after}` : part));
  return [...groups.values()].flatMap((group) => {
    const [{ before, name, after }] = group;
    return group.length > MOST_REPEATS
      ? `${before}${name} (and ${formatCount(group.length - 1)} more)${after}`
      : group.map((it) => before + it.name + after);
  });
}
