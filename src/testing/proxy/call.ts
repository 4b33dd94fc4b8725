import { stringAt, stringsAt } from '../../model/fields.ts';

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete' | 'deletecollection';

/** One request, in the terms that RBAC and the audit log use. */
export interface Call {
  method: string;
  /** With its query. */
  path: string;
  verb: Verb;
  /** `secrets`, or `deployments.apps`. Absent for discovery and other paths that hold no objects. */
  resource?: string;
  apiVersion?: string;
  subresource?: string;
  namespace?: string;
  /** For a create, the name in the body. */
  name?: string;
  /** Whether it can change what is stored. A dry run cannot, nor can an access review. */
  writes: boolean;
  /** The request's body, if it is JSON. */
  body?: unknown;
  /** The status that the server or the proxy gave, even if the reply was then dropped. */
  status?: number;
  dropped?: 'request' | 'reply';
}

const RESOURCE_PATH = /^\/(?:api|apis\/([^/]+))\/([^/]+)\/(.+)$/;
const NAMESPACE_SUBRESOURCES = ['status', 'finalize'];
const WRITES: Record<string, Verb> = { POST: 'create', PUT: 'update', PATCH: 'patch' };
const REVIEW_GROUPS = ['authorization.k8s.io', 'authentication.k8s.io'];

export function parseCall(method: string, path: string, body?: unknown): Call {
  const { pathname, searchParams: query } = new URL(path, 'https://127.0.0.1');
  const [, group, version, rest] = RESOURCE_PATH.exec(pathname) ?? [];
  if (!rest) return { method, path, verb: verbOf(method, true, query), writes: false, body };

  const parts = rest.split('/').filter(Boolean).map(decodeURIComponent);
  const isNamespaced =
    parts[0] === 'namespaces' && parts.length > 2 && !NAMESPACE_SUBRESOURCES.includes(parts[2] ?? '');
  const [plural, name, subresource] = isNamespaced ? parts.slice(2) : parts;
  // The server takes a DELETE's options from its body when it has one, and then ignores the query.
  const isDryRun = method === 'DELETE' && body ? stringsAt(body, 'dryRun').length > 0 : query.has('dryRun');
  return {
    method,
    path,
    verb: verbOf(method, name !== undefined, query),
    resource: group ? `${plural}.${group}` : plural,
    apiVersion: group ? `${group}/${version}` : version,
    subresource,
    namespace: isNamespaced ? parts[1] : undefined,
    name: name ?? stringAt(body, 'metadata.name'),
    writes: method !== 'GET' && !isDryRun && !REVIEW_GROUPS.includes(group ?? ''),
    body,
  };
}

function verbOf(method: string, isNamed: boolean, query: URLSearchParams): Verb {
  if (method === 'DELETE') return isNamed ? 'delete' : 'deletecollection';
  const isWatch = /^(1|true)$/i.test(query.get('watch') ?? '');
  return WRITES[method] ?? (isWatch ? 'watch' : isNamed ? 'get' : 'list');
}
