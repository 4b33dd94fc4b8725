// What a support bundle proves. Its paths say what was listed, and its record of failures what could not be.
import { type Bundle, isGathered } from '../input/bundle/bundle.ts';
import type { FailedRead } from '../input/bundle/failures.ts';
import type { Scope } from '../input/bundle/layouts.ts';
import type { SourceDocument } from '../input/documents.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { groupBy, uniqueBy } from '../model/collections.ts';
import { kindDescribedBy } from '../model/definition.ts';
import { InputError } from '../model/errors.ts';
import { isRecord, stringAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Gap } from '../model/report.ts';
import { apiVersionOf, type Resource, resourceName } from '../model/resource.ts';
import { counted, listed } from '../model/wording.ts';
import { scrub } from '../secrets/text.ts';
import { kindKey } from '../snapshot/kinds.ts';
import type { Answer } from '../snapshot/reads.ts';
import { type Contents, contentsOfDump, isList, itemsOf } from './dump.ts';

/** A list that was made, whether or not it had items. */
interface Listing {
  kind: string;
  namespace?: string;
}

/** Those of troubleshoot's names for a kind that are not its plural with dashes. */
const ALIASES: Record<string, string> = {
  pvs: 'persistentvolumes',
  pvcs: 'persistentvolumeclaims',
  ingress: 'ingresses',
  'resource-quota': 'resourcequotas',
};

export function contentsOfBundle(bundle: Bundle): Contents {
  // In a folder of the user's own, every file of objects is meant, and nothing says what a damaged one held.
  const isOwn = !isGathered(bundle);
  if (isOwn && bundle.damaged[0]) throw bundle.damaged[0].error;
  const damaged = [...bundle.damaged];
  const strays = [...bundle.strays];
  const files = bundle.files.flatMap(({ name, scope, documents }) => {
    try {
      const contents = scope ? gathered(documents, scope) : { ...contentsOfDump(documents), listings: [] };
      return { scope, listings: contents.listings, contents };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (scope) damaged.push({ scope, error });
      else if (isOwn && documents.some(({ value }) => isList(value) || stringAt(value, 'metadata.uid'))) throw error;
      else strays.push(name);
      return [];
    }
  });
  const objects = files.flatMap(({ contents }) => contents.objects);
  const defined = objects.flatMap((object) => kindDescribedBy(object) ?? []);
  const failures = [
    ...bundle.failures,
    ...damaged.map(({ scope, error }) => ({ ...scope, message: error.message })),
  ].map((failure) => ({
    ...failure,
    message: scrub(failure.message),
    kind: resourceCalled(failure.resource, defined),
  }));
  const hasFailed = ({ kind, namespace }: Listing): boolean =>
    failures.some((it) => it.kind && kindKey(it.kind) === kind && (it.namespace ?? namespace) === namespace);
  const made = files.flatMap(({ listings }) => listings);
  const listsAllCustomKinds =
    files.some(({ scope }) => scope?.layout === 'troubleshoot' && scope.resource.includes('.')) &&
    !failures.some(({ resource }) => resource === 'custom-resources');
  const listings = [...made, ...(listsAllCustomKinds ? customListings(defined, made) : [])].filter(
    (it) => !hasFailed(it),
  );
  return {
    objects,
    answers: [
      // Another collector's file shows some objects, and says nothing of the rest.
      ...(isOwn ? files.flatMap(({ contents }) => contents.answers ?? []) : []),
      ...sampled(files, damaged),
      ...[...listings, ...acrossNamespaces(listings, objects)].map((it) => answerTo(it, { trust: 'likely' })),
      ...failures.flatMap(({ kind, namespace, message }) =>
        kind ? answerTo({ kind: kindKey(kind), namespace }, { failure: { status: statusOf(message), message } }) : [],
      ),
    ],
    logs: bundle.logs,
    takenAt: bundle.takenAt,
    gaps: uniqueBy(failures.map(gapOf), ({ resource, namespace }) => `${resource} ${namespace}`),
    warnings: [
      ...(strays.length > 0 ? [`Skipped ${counted(strays.length, 'file')} with no objects: ${listed(strays)}`] : []),
      ...(damaged[0] ? [`Skipped ${counted(damaged.length, 'damaged file')}. ${damaged[0].error.message}`] : []),
    ],
  };
}

function gathered(documents: SourceDocument[], scope: Scope): Contents & { listings: Listing[] } {
  const { layout, namespace, isSelection } = scope;
  const known = resourceCalled(scope.resource, []);
  const fallback = known && { apiVersion: apiVersionOf(known), kind: known.kind };
  const objects = documents.flatMap(({ value, position }) =>
    itemsOf({ value: layout === 'rancher' ? withoutNulls(value) : value, position }, fallback),
  );
  const [{ value } = { value: undefined }] = documents;
  const itemKind = stringAt(value, 'kind')?.replace(/List$/, '');
  const type = objects[0] ?? (itemKind ? { apiVersion: stringAt(value, 'apiVersion'), kind: itemKind } : fallback);
  if (!type || isSelection || !isList(value)) return { objects, listings: [] };
  // Namespaces that were asked for by name come as a bare list, and Rancher keeps only some types of Secret.
  const isPicked = isKind(type, builtin.namespace)
    ? Array.isArray(value)
    : layout === 'rancher' && isKind(type, builtin.secret);
  return { objects, listings: isPicked ? [] : [{ kind: groupKindOf(type), namespace }] };
}

/** crust-gather writes a file for each object, and no word of its filters or failures. That proves as little as a dump. */
function sampled(files: readonly { scope?: Scope; contents: Contents }[], damaged: Bundle['damaged']): Answer[] {
  const isSpoilt = (scope: Scope): boolean => damaged.some((it) => it.scope?.resource === scope.resource);
  const items = files.flatMap(({ scope, contents }) =>
    scope?.layout === 'crust-gather' && !isSpoilt(scope) ? contents.objects : [],
  );
  const { answers = [] } = contentsOfDump([{ value: { kind: 'List', items }, position: { file: '' } }]);
  return answers.map((answer) => ({ ...answer, trust: 'possible' }));
}

/** Rancher writes "null" for every empty string and every null. */
function withoutNulls(value: unknown, key = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => (item === 'null' ? '' : withoutNulls(item)));
  if (!isRecord(value)) return value;
  const empty = /^(labels|annotations|matchLabels|selector)$/.test(key) ? '' : undefined;
  const entries = Object.entries(value).map(([name, item]) => [
    name,
    item === 'null' ? empty : withoutNulls(item, name),
  ]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

/** troubleshoot lists every custom kind, keeps what is in the namespaces that it covers, and writes no file for none. */
function customListings(defined: readonly Resource[], made: readonly Listing[]): Listing[] {
  const covered = made.filter(({ kind }) => kind === kindKey(builtin.pod)).map(({ namespace }) => namespace);
  return defined.flatMap((resource) =>
    (resource.namespaced ? covered : [undefined]).map((namespace) => ({ kind: kindKey(resource), namespace })),
  );
}

/** A kind that was listed in every namespace was listed in the whole cluster. */
function acrossNamespaces(listings: readonly Listing[], objects: readonly KubeObject[]): Listing[] {
  if (!listings.some(({ kind }) => kind === kindKey(builtin.namespace))) return [];
  const all = objects.filter((object) => isKind(object, builtin.namespace));
  return [...groupBy(listings, ({ kind }) => kind)].flatMap(([kind, ofKind]) => {
    const covered = new Set(ofKind.map(({ namespace }) => namespace));
    return all.length > 0 && all.every(({ metadata }) => covered.has(metadata.name)) ? { kind } : [];
  });
}

function resourceCalled(name: string | undefined, defined: readonly Resource[]): Resource | undefined {
  const plural = ALIASES[name ?? ''] ?? name?.replaceAll('-', '');
  return (
    Object.values(builtin).find((resource) => resource.plural === plural || resourceName(resource) === name) ??
    defined.find((resource) => resourceName(resource) === name)
  );
}

function answerTo({ kind, namespace }: Listing, outcome: Pick<Answer, 'trust' | 'failure'>): Answer {
  return { read: { op: 'list', kind, namespace, whole: false }, round: 1, ...outcome };
}

function statusOf(message: string): number {
  return /\bforbidden\b/i.test(message) ? 403 : 500;
}

function gapOf({ kind, resource = '*', namespace, message }: FailedRead & { kind?: Resource }): Gap {
  return {
    resource: kind ? resourceName(kind) : resource,
    type: statusOf(message) === 403 ? 'forbidden' : 'failed',
    reason: message,
    ...(namespace && { namespace }),
  };
}
