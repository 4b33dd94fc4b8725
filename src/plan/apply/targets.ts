import { kindDescribedBy } from '../../model/definition.ts';
import { describePosition, InputError, type Position } from '../../model/errors.ts';
import { isRecord } from '../../model/fields.ts';
import type { Manifest } from '../../model/object.ts';
import { ownerTypesOf } from '../../model/owner-types.ts';
import { describeObject, groupKindOf, nameKeyOf, versionOf } from '../../model/ref.ts';
import type { Discovery, Resource, ServedResource } from '../../model/resource.ts';
import { foldStringData } from '../../model/string-data.ts';
import { isSecret } from '../../secrets/values.ts';
import { kindKey } from '../../snapshot/kinds.ts';
import { contentOf } from './fields/content.ts';

interface Declaration {
  manifest: Manifest;
  position: Position;
}

/** One object of the set, ready to send. */
export interface ApplyTarget extends Declaration {
  manifest: Manifest & { metadata: { name: string } };
  /** Undefined when neither the cluster nor the set defines this kind at this version. */
  resource: Resource | undefined;
}

interface NamespaceChoice {
  name: string;
  /** Given with `-n`, so a manifest may not name another. */
  explicit: boolean;
}

/** Gives each manifest its kind and namespace, and refuses a set that holds an object twice. */
export function resolveTargets(
  sources: readonly Declaration[],
  discovery: Discovery,
  namespace: NamespaceChoice,
): ApplyTarget[] {
  const defined = sources.flatMap(({ manifest }) => kindDescribedBy(manifest) ?? []);
  // The set's own definition is the one that its objects will meet.
  const kinds = new Map([...discovery.resources, ...defined].map((kind) => [kindKey(kind), kind]));
  const seen = new Map<string, Position>();
  return sources.map((source) => {
    const target = resolve(source, kinds.get(groupKindOf(source.manifest)), namespace);
    const key = nameKeyOf(target.manifest);
    const first = seen.get(key);
    if (first) {
      const problem = `${describeObject(target.manifest)} is given twice; it is also at ${describePosition(first)}`;
      throw new InputError(source.position, problem);
    }
    seen.set(key, source.position);
    return target;
  });
}

/** `apiVersion/Kind` of all that these manifests' CRDs serve. */
export function typesDefinedBy(targets: readonly ApplyTarget[]): Set<string> {
  const kinds = targets.flatMap(({ manifest }) => kindDescribedBy(manifest) ?? []);
  return new Set(kinds.flatMap(ownerTypesOf));
}

function resolve(source: Declaration, kind: ServedResource | undefined, choice: NamespaceChoice): ApplyTarget {
  const { manifest: written, position } = source;
  checkNames(source);
  checkSecret(source);
  // What `kubectl get` printed carries the identity and state of another moment, and perhaps of another cluster.
  const wasExported = Boolean(written.metadata.uid || written.metadata.resourceVersion);
  const content = contentOf(foldStringData(written), {
    status: !wasExported && !kind?.subresources.includes('status'),
  });
  const { namespace: _written, name = '', ...metadata } = content.metadata;
  const namespace = kind?.namespaced === false ? undefined : namespaceOf(source, choice);
  const manifest = { ...content, metadata: { ...metadata, name, ...(namespace ? { namespace } : {}) } };
  const version = versionOf(manifest.apiVersion);
  if (!kind?.versions.includes(version)) return { manifest, position, resource: undefined };
  return { manifest, position, resource: { ...kind, version } };
}

function namespaceOf({ manifest, position }: Declaration, choice: NamespaceChoice): string {
  const own = manifest.metadata.namespace;
  if (own && choice.explicit && own !== choice.name) {
    const problem = `${describeObject(manifest)} names its own namespace, and -n names "${choice.name}"; drop one of them`;
    throw new InputError(position, problem);
  }
  return own || choice.name;
}

/** No URL can address such an object, so the server could not even be asked about it. */
function checkNames({ manifest, position }: Declaration): void {
  for (const field of ['name', 'namespace'] as const) {
    if (/^\.\.?$|[/%]/.test(manifest.metadata[field] ?? '')) {
      throw new InputError(position, `metadata.${field} may not be . or .., nor hold / or %`);
    }
  }
}

/** The server would refuse these too, but it would quote the value. */
function checkSecret({ manifest, position }: Declaration): void {
  for (const field of isSecret(manifest) ? ['data', 'stringData'] : []) {
    const values = manifest[field] ?? {};
    if (!isRecord(values)) throw new InputError(position, `${field} must be a mapping`);
    const key = Object.keys(values).find((name) => typeof (values[name] ?? '') !== 'string');
    if (key !== undefined) throw new InputError(position, `${field}.${key} must be text; put it in quotes`);
  }
}
