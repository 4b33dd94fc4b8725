import type { SourceDocument } from '../input/documents.ts';
import { type Fields, isRecord, recordsAt, stringAt } from '../model/fields.ts';
import { groupOf } from '../model/ref.ts';
import { apiVersionOf } from '../model/resource.ts';
import { pluralOf } from '../model/wording.ts';
import { KindIndex } from '../snapshot/kinds.ts';
import { inferKinds } from './inferred-kinds.ts';
import { pairsIn } from './targets.ts';

const VERSION = /^v\d+((alpha|beta)\d+)?$/;

/** People paste an object from `metadata:` on. If it has the target's name, the target says what it is. */
export function withKindOf(target: readonly string[], documents: readonly SourceDocument[]): SourceDocument[] {
  const [[type, name] = ['', '']] = pairsIn(target);
  return documents.map(({ value, position }) => {
    const isMeant = isRecord(value) && stringAt(value, 'metadata.name') === name;
    return { value: isMeant ? { ...typeOf(type, value), ...value } : value, position };
  });
}

/** The kind that a word on kubectl's command line means, as far as that can be told without a cluster. */
export function typeOf(type: string, object: Fields = {}): { apiVersion: string; kind: string } {
  const [word = '', ...qualifiers] = type.split('.');
  // Each field manager notes the version at which it wrote.
  const written = stringAt(recordsAt(object, 'metadata.managedFields')[0], 'apiVersion');
  const [version, ...groupParts] = VERSION.test(qualifiers[0] ?? '') ? qualifiers : ['v1', ...qualifiers];
  const group = groupParts.join('.') || (written && groupOf(written));
  const builtIn = new KindIndex({ resources: inferKinds([]), unavailable: [] }, false)
    .named(word)
    .find((resource) => (group ?? resource.group) === resource.group);
  if (builtIn) return { apiVersion: apiVersionOf(builtIn), kind: builtIn.kind };
  const apiVersion = written && groupOf(written) === group ? written : [group, version].filter(Boolean).join('/');
  return { apiVersion, kind: singularOf(word).replace(/^./, (initial) => initial.toUpperCase()) };
}

function singularOf(word: string): string {
  if (/(ss|us|is)$/.test(word)) return word;
  const guesses = [word.replace(/ies$/, 'y'), word.replace(/(?<=ss|x|ch|sh)es$/, ''), word.replace(/s$/, '')];
  return guesses.find((guess) => pluralOf(guess) === word) ?? word;
}
