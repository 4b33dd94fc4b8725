import type { Catalogue } from '../catalogue/catalogue.ts';
import { matchesName } from '../catalogue/lookup.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { getOrCreate } from '../model/collections.ts';
import { isHold } from '../model/conventions.ts';
import { type Fields, isNumber, isRecord, recordsAt } from '../model/fields.ts';
import {
  finalizersOf,
  isTerminating,
  type KubeObject,
  type ManagedFieldsEntry,
  type ObjectMeta,
} from '../model/object.ts';
import { groupKindOf, groupOf } from '../model/ref.ts';
import {
  annotationReferencesIn,
  isAmbiguousSecretKey,
  isDnsName,
  isReferenceKey,
  parameterReferencesIn,
} from '../model/reference-fields.ts';
import { brakeOf, HANDLER_PARTS, handlerRecordIn } from '../model/status-words.ts';
import { plainWatchSetting } from '../model/watched-namespaces.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import { declaredFor } from './declared.ts';
import { abridged, fingerprint, isFingerprint, shownPartOf } from './fingerprint.ts';
import { identifierIn, neededValue } from './identifiers.ts';
import * as keep from './keep-list.ts';
import { mentionsOf } from './mentions.ts';
import { follow, type PathTree, pathTree } from './paths.ts';
import { statusWord } from './status.ts';
import { scrub, withholdDenial } from './text.ts';

/** Gives what may stay of a value, if anything. */
type Use = (value: string) => string | undefined;
type Trees = readonly PathTree<Use>[];

/** What is kept of the objects of one kind that have the same finalizers. */
interface Rules {
  trees: Trees;
  annotations: ReadonlySet<string>;
  isBuiltIn: boolean;
  /** The status may say, under any key, why the object stays. */
  hasReasons: boolean;
}

interface Place {
  path: string;
  key: string;
  trees: Trees;
  isReferencePart: boolean;
}

/** Annotations in which tools keep a copy of the whole object. They would make copies of one object differ. */
const EMBEDDED_COPY = /last-applied|\/(original|applied)$/;
/** Words with a number or two in them. Any other key may be data, as in a map from tokens to users. */
const FIELD_NAME = /^(?!.*[A-Z][a-z]?[A-Z][a-z][A-Z][a-z][A-Z])[a-zA-Z_./-]{1,63}(\d{1,3}[a-zA-Z_./-]{0,40}){0,2}$/;
const MOST_RULES = 2000;

const COMMON = [
  pathTree<Use>(keep.ON_EVERY_KIND, checked(neededValue)),
  pathTree<Use>(keep.STATUS_WORDS, (text) => (/^\w+$/.test(text) ? text : scrub(text))),
  // The program's name helps to find a controller. Its arguments are hidden in `redactValue`.
  pathTree<Use>(['{spec,spec.template.spec,spec.jobTemplate.spec.template.spec}.containers.command'], (word) =>
    /^[\w./-]+$/.test(word) ? word : undefined,
  ),
];
const MESSAGES = pathTree<Use>(keep.MESSAGES, scrub);
/** A Namespace's conditions quote the refusals of its content, and do not say which were about a Secret. */
const MESSAGES_OF_NAMESPACE = pathTree<Use>(keep.MESSAGES, (text) => scrub(withholdDenial(text)));

/** Reduces objects to what rules need of them, as keep-list.ts and the catalogue say. Doing it twice changes nothing. */
export function redactor(catalogue: Catalogue): (object: KubeObject) => KubeObject {
  const known = new Map<string, Rules>();
  return (object) => {
    // Most of a cluster is read as metadata, of which only annotations need the kind's rules.
    if (!object.metadata.annotations && !hasBody(object))
      return { apiVersion: object.apiVersion, kind: object.kind, metadata: withoutFieldSets(object.metadata) };
    const finalizers = finalizersOf(object).filter((finalizer) => !isHold(finalizer));
    // The guard keeps one redactor for months, and some finalizers hold a UID.
    if (known.size > MOST_RULES) known.clear();
    const key = `${object.apiVersion} ${object.kind} ${isTerminating(object)} ${finalizers}`;
    return redact(
      object,
      getOrCreate(known, key, () => rulesFor(catalogue, object, finalizers)),
    );
  };
}

function hasBody(object: KubeObject): boolean {
  return Object.keys(object).some((key) => key !== 'apiVersion' && key !== 'kind' && key !== 'metadata');
}

function rulesFor(catalogue: Catalogue, object: KubeObject, finalizers: readonly string[]): Rules {
  const kind = groupKindOf(object);
  const isBuiltIn = isBuiltInGroup(groupOf(object.apiVersion));
  const { paths, annotations } = declaredFor(catalogue, kind, finalizers);
  return {
    trees: [
      pathTree<Use>(keep.BY_KIND[kind] ?? [], (value) => value),
      pathTree<Use>(paths, checked(neededValue)),
      isKind(object, builtin.namespace) ? MESSAGES_OF_NAMESPACE : MESSAGES,
      ...COMMON,
    ],
    annotations: new Set(annotations),
    isBuiltIn,
    hasReasons: isTerminating(object) && (!isBuiltIn || keep.WITH_ERROR_FIELDS.includes(kind)),
  };
}

function redact(object: KubeObject, rules: Rules): KubeObject {
  const { apiVersion, kind, metadata: _, ...body } = object;
  const head = { apiVersion, kind, metadata: redactMetadata(object, rules) };
  if (isKind(object, builtin.secret) || !hasBody(object)) return head;
  if (isKind(object, builtin.configMap))
    return { ...head, data: fingerprint(isFingerprint(body.data) ? body.data : [body.data, body.binaryData]) };
  if (isKind(object, builtin.crd) && isRecord(body.spec)) {
    body.spec = { ...body.spec, versions: recordsAt(body, 'spec.versions').map(withoutSchema) };
  }
  const mentions = isKind(object, builtin.deployment, builtin.statefulSet, builtin.daemonSet) ? mentionsOf(object) : [];
  if (mentions.length > 0) body.mentions = mentions;
  const kept = redactFields(body, { path: '', key: '', trees: rules.trees, isReferencePart: false }, rules);
  return { ...head, ...kept, ...withNamedParameters(body, kept) };
}

/** The keys of these are no field names, so they would be hidden along with the rest. */
function withNamedParameters(body: Fields, kept: Fields): Fields | undefined {
  const named = parameterReferencesIn(body).flatMap(({ keys, name, namespace }) => [
    [keys[0], name],
    ...(namespace ? [[keys[1], namespace]] : []),
  ]);
  const hidden = new Set(named.map(([key]) => fingerprint(key)));
  const others = Object.entries(kept.parameters ?? {}).filter(([key]) => !hidden.has(key));
  return named.length > 0 ? { parameters: Object.fromEntries([...others, ...named]) } : undefined;
}

/** Of a schema it only matters whether it has CEL rules, which can refuse a write that changes nothing but metadata. */
function withoutSchema({ name, served, storage, schema, hasRules }: Fields): Fields {
  const isRuled = hasRules === true || JSON.stringify(schema ?? {}).includes('"x-kubernetes-validations"');
  return { name, served, storage, ...(isRuled && { hasRules: true }) };
}

function redactFields(fields: Fields, parent: Place, rules: Rules): Fields {
  const watchSetting = parent.key === 'env' && plainWatchSetting(fields);
  if (watchSetting) return watchSetting;
  const isReference = typeof fields.name === 'string' && ('kind' in fields || isReferenceKey(parent.key));
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => {
      const place = {
        path: `${parent.path}.${key}`,
        key,
        trees: follow(parent.trees, key),
        isReferencePart: isReference && keep.REFERENCE_PARTS.includes(key),
      };
      const isKeyKept = place.trees.length > 0 || FIELD_NAME.test(key) || isReferenceKey(key);
      return [isKeyKept ? key : fingerprint(key), redactValue(value, place, rules)];
    }),
  );
}

function redactValue(value: unknown, place: Place, rules: Rules): unknown {
  if (Array.isArray(value)) {
    const [program, ...args] = value;
    const isCommandLine = place.key === 'command' && args.length > 0 && !(args.length === 1 && isFingerprint(args[0]));
    return (isCommandLine ? [program, fingerprint(args)] : value).map((item) => redactValue(item, place, rules));
  }
  if (isRecord(value)) return redactFields(value, place, rules);
  const use = place.trees.find((tree) => tree.use)?.use;
  if (isNumber(value)) return use || rules.isBuiltIn || keep.COUNTS.test(place.key) ? value : fingerprint(value);
  if (typeof value !== 'string' || value === '' || isFingerprint(value)) return value;
  return (use ? use(value) : byConvention(value, place, rules)) ?? fingerprint(value);
}

function byConvention(value: string, { path, key, isReferencePart }: Place, rules: Rules): string | undefined {
  const said = rules.hasReasons && path.startsWith('.status.') ? statusWord(path, key, value) : undefined;
  if (said) return said;
  if (isReferencePart || (rules.isBuiltIn && keep.BUILT_IN_KEYS.test(key)))
    return /^[\w.:/-]+$/.test(value) ? value : undefined;
  if (isReferenceKey(key) && !isAmbiguousSecretKey(key) && isDnsName(value)) return value;
  return identifier(path, value);
}

function identifier(path: string, value: string): string | undefined {
  return checked((text) => identifierIn(path, text))(value);
}

/** A use whose result, where it is only a part of the value, still tells that value from others. */
function checked(part: Use): Use {
  return (value) => {
    const earlier = shownPartOf(value);
    const shown = part(earlier);
    return shown === earlier ? value : shown && abridged(shown, value);
  };
}

function redactMetadata(object: KubeObject, rules: Rules): ObjectMeta {
  const { annotations } = object.metadata;
  const kept = { ...withoutFieldSets(object.metadata) };
  if (annotations) {
    kept.annotations = Object.fromEntries(
      Object.entries(annotations)
        .filter(([key]) => !EMBEDDED_COPY.test(key))
        .map(([key, value]) => [key, value && (annotation(object, key, value, rules) ?? fingerprint(value))]),
    );
  }
  return kept;
}

function annotation(object: KubeObject, key: string, value: string, { annotations }: Rules): string | undefined {
  if (key.startsWith('unmoor.dev/') && value.startsWith('{')) return ownMark(value);
  if (annotations.has(key)) return checked(neededValue)(value);
  if (keep.ANNOTATIONS.some((pattern) => matchesName(pattern, key))) return value;
  if (keep.EARLIER_COUNT.test(key) && /^\d+$/.test(value)) return value;
  // An annotation of a Secret may hold its value, whatever that looks like.
  if (isKind(object, builtin.secret)) return undefined;
  // Of a hook the key says enough, and its value is free text.
  if ((brakeOf(key, value) ?? 'hook') !== 'hook') return value;
  if (annotationReferencesIn(object.metadata.annotations).some(({ keys }) => keys.includes(key))) return value;
  return (isTerminating(object) ? handlerProgress(value) : undefined) ?? identifier(key, value);
}

function handlerProgress(annotation: string): string | undefined {
  const record = handlerRecordIn(annotation);
  if (!record) return undefined;
  const kept = HANDLER_PARTS.map((key) => {
    const value = record[key];
    if (typeof value === 'string') return [key, statusWord('', key, value) ?? fingerprint(value)];
    return [key, typeof value === 'object' ? undefined : value];
  });
  return JSON.stringify(Object.fromEntries(kept));
}

/** Two parts of the runtime's marks are an operator's own: what it remembers, and what its cleanup says. */
function ownMark(json: string): string | undefined {
  const reduce = (key: string, value: unknown): unknown => {
    if (key === 'facts') return fingerprint(value);
    return key === 'message' && typeof value === 'string' ? scrub(value) : value;
  };
  try {
    return JSON.stringify(JSON.parse(json), reduce);
  } catch {
    return undefined;
  }
}

/** Field sets are most of an object's metadata, and only the finalizers in them matter here. */
function withoutFieldSets(metadata: ObjectMeta): ObjectMeta {
  const { managedFields } = metadata;
  if (!managedFields || managedFields.every(isManagerAndTime)) return metadata;
  return { ...metadata, managedFields: managedFields.map(finalizerFieldsOnly) };
}

function isManagerAndTime(entry: ManagedFieldsEntry): boolean {
  return Object.keys(entry).every((key) => key === 'manager' || key === 'time');
}

function finalizerFieldsOnly({ manager, time, fieldsV1 }: ManagedFieldsEntry): ManagedFieldsEntry {
  const metadata = fieldsV1?.['f:metadata'];
  const finalizers = isRecord(metadata) && metadata['f:finalizers'];
  return finalizers ? { manager, time, fieldsV1: { 'f:metadata': { 'f:finalizers': finalizers } } } : { manager, time };
}
