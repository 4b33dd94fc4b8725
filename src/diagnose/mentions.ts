// Whether a line of a log is about an object, and not about another of the same name.
import { projectOf } from '../graph/projects.ts';
import { builtin } from '../model/builtins.ts';
import type { LogRecord, Mention } from '../model/log.ts';
import type { KubeObject } from '../model/object.ts';
import { groupOf } from '../model/ref.ts';
import type { KindIndex } from '../snapshot/kinds.ts';

/** How far around a name its kind and namespace are looked for. */
const REACH = 160;
const GOES_ON_BEFORE = /(?:[\w-]|\w\.)$/;
const GOES_ON_AFTER = /^(?:[\w-]|\.\w)/;
/** `shop/`, `Tree/shop/` or `namespaces/shop/trees/`, before a name. */
const PATH = /(?<![\w./-])[\w./-]*\/$/;
const NAMESPACE_BEFORE = /namespace\W{1,6}([a-z\d-]+)\W{1,6}(?:\w+[._])?name\W{1,6}$/i;
const NAMESPACE_AFTER = /^\W{1,6}(?:in (?:the )?)?(?:\w+[._])?namespace\W{1,6}([a-z\d-]+)/i;
/** `Tree=`, `tree "`, `Tree.orchard.io "` or `"Tree":{"name":"`, before a name or its path. */
const LABEL = /([A-Za-z]+)(?:\.[a-z][\w.-]*)?[\s"'\\=:[({]+(?:name["\\]*:[\s"\\]*)?$/;
const STATED_KIND = /\bkind\W{1,6}([A-Z]\w+)\W{1,6}(?:namespace\W{1,6}[a-z\d-]*\W{1,6})?name\W{1,6}$/i;
const FIELD_LABEL = /^(Object|Resource|Request|Key|Name|Instance)$/;
const BUILT_IN_KINDS = new Set(Object.values(builtin).map(({ kind }) => kind.toLowerCase()));

export function mentionOf(record: LogRecord, object: KubeObject, kinds: KindIndex): Mention | undefined {
  const { name, namespace = '', uid } = object.metadata;
  if (record.mentions) return record.mentions[uid];
  if (!record.line.includes(name)) return undefined;
  const { fields } = record;
  const isOtherKind = (word: unknown): boolean => typeof word === 'string' && namesOtherKind(word, object, kinds);
  const kind = fields.controllerKind;
  if (typeof kind === 'string' ? kind.toLowerCase() !== object.kind.toLowerCase() : isOtherKind(fields.controller))
    return undefined;
  if (fields.name !== undefined && (fields.namespace !== undefined || kind !== undefined)) {
    if (fields.name !== name || (fields.namespace ?? namespace) !== namespace) return undefined;
    return fields.namespace === undefined && namespace ? 'name' : 'exact';
  }
  if (namespace && (fields.namespace ?? namespace) !== namespace) return undefined;

  // An older snapshot has no more of the line than the names in it.
  const text = record.line === name ? `${record.message} "${name}"` : record.line;
  const found = occurrences(text, name).map((at) => {
    const [before, after] = [text.slice(Math.max(0, at - REACH), at), text.slice(at + name.length).slice(0, REACH)];
    return mentionBetween(before, after, object, isOtherKind);
  });
  if (found.includes('exact')) return 'exact';
  if (found.includes('namesake') || !found.includes('name')) return undefined;
  return fields.namespace === undefined ? 'name' : 'exact';
}

/** `namesake`: the line speaks of that name in another namespace, so the bare name in it means that one too. */
function mentionBetween(
  before: string,
  after: string,
  object: KubeObject,
  isOtherKind: (word: unknown) => boolean,
): Mention | 'namesake' | undefined {
  const { name, namespace } = object.metadata;
  const path = PATH.exec(before)?.[0] ?? '';
  const lead = before.slice(0, before.length - path.length);
  const label = STATED_KIND.exec(lead)?.[1] ?? LABEL.exec(lead)?.[1];
  if (after.startsWith('/') && !/^\/(status|finalizers)\b/.test(after)) return undefined;

  const [last, second, third] = path.split('/').slice(0, -1).reverse();
  const isKindLast = last !== undefined && last !== namespace && namesKind(last, object);
  if (last && !isKindLast && last !== namespace) return namespace && !isOtherKind(last) ? 'namesake' : undefined;
  if (!isKindLast && (isOtherKind(second) || isOtherKind(label))) return undefined;
  const inPath = isKindLast ? (third === 'namespaces' ? second : undefined) : last;
  const stated = inPath || (NAMESPACE_BEFORE.exec(lead) ?? NAMESPACE_AFTER.exec(after))?.[1];
  if (stated && namespace) return stated === namespace ? 'exact' : 'namesake';

  // `prod` or `default` may be just a word of the sentence.
  const isSetOff = path !== '' || /["'=[(]$/.test(lead) || /[\d.-]/.test(name) || namesKind(label ?? '', object);
  if (!isSetOff) return undefined;
  return namespace ? 'name' : 'exact';
}

/** Objects that belong together often share a name and a controller, so only the kind tells which one a line means. */
export function statesKind({ fields, message, error = '' }: LogRecord, object: KubeObject): boolean {
  const words = [fields.controllerKind, fields.controller, ...`${message} ${error}`.split(/[^\w./-]+/)];
  return words.some((word) => typeof word === 'string' && namesKind(word, object));
}

/** Programs shorten kinds: `snapshot` is a VolumeSnapshot to its own controller. */
function namesKind(word: string, { kind }: KubeObject): boolean {
  const [short = ''] = word.toLowerCase().split('.');
  const full = kind.toLowerCase();
  return (
    short.length > 2 && [full, `${full}s`, `${full}es`, full.replace(/y$/, 'ies')].some((it) => it.endsWith(short))
  );
}

function namesOtherKind(word: string, object: KubeObject, kinds: KindIndex): boolean {
  const [short = ''] = word.split('.');
  const named = kinds
    .named(short)
    .filter(({ kind, plural }) => [kind.toLowerCase(), plural].includes(short.toLowerCase()));
  if (short.toLowerCase() === object.kind.toLowerCase() || named.some(({ kind }) => kind === object.kind)) return false;
  // With its capital, `Pool` is that very kind, and not short for `NodePool`.
  if (namesKind(short, object)) return named.some(({ kind }) => kind === short);
  // Some product has a kind for almost any word, and `key` or `Object` is only the label of a field.
  const isKin = named.some(({ group }) => projectOf(group) === projectOf(groupOf(object.apiVersion)));
  const isSpelled = named.some(({ kind }) => kind === short) && !FIELD_LABEL.test(short);
  return isKin || isSpelled || BUILT_IN_KINDS.has(short.toLowerCase());
}

/** Whether the text has this name, and not only a longer one. */
export function hasWord(text: string, word: string): boolean {
  return occurrences(text, word).length > 0;
}

function occurrences(text: string, word: string): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(word); word && at >= 0; at = text.indexOf(word, at + 1)) {
    const end = at + word.length;
    if (!GOES_ON_BEFORE.test(text.slice(Math.max(0, at - 2), at)) && !GOES_ON_AFTER.test(text.slice(end, end + 2)))
      found.push(at);
  }
  return found;
}
