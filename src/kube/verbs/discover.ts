import { groupBy } from '../../model/collections.ts';
import { groupOf, versionOf } from '../../model/ref.ts';
import {
  apiVersionOf,
  asServedKind,
  type Discovery,
  type Resource,
  resourceName,
  type ServedResource,
} from '../../model/resource.ts';
import type { CallOptions } from '../api.ts';
import { ApiError, ConnectionError } from '../errors.ts';
import type { Transport } from '../http/transport.ts';
import { versionPath } from './paths.ts';

interface Names {
  shortNames?: string[];
  categories?: string[];
  verbs?: string[];
}

interface AggregatedResource extends Names {
  resource: string;
  singularResource?: string;
  scope: string;
  responseKind?: { kind?: string };
  subresources?: { subresource: string }[];
}

interface AggregatedGroup {
  metadata?: { name?: string };
  versions?: { version: string; freshness?: string; resources?: AggregatedResource[] }[];
}

interface LegacyResource extends Names {
  name: string;
  singularName?: string;
  kind: string;
  namespaced: boolean;
}

/** What `/api` or `/apis` gives: `items` if the server aggregates discovery, else only the names of the versions. */
interface Root {
  kind?: string;
  items?: AggregatedGroup[] | null;
  versions?: string[];
  groups?: { versions?: { groupVersion: string }[]; preferredVersion?: { groupVersion: string } }[];
}

const ACCEPT = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .concat('application/json')
  .join(',');

export async function discover(transport: Transport, { signal }: CallOptions = {}): Promise<Discovery> {
  const roots = await Promise.all(['/api', '/apis'].map((path) => readRoot(transport, path, signal)));
  const versions = roots.flat();
  const served = groupBy(
    versions.flatMap((version) => version.resources),
    resourceName,
  );
  return {
    // Versions come in order of preference, so each kind's first is the best one that serves it.
    resources: [...served.values()].map((all) => ({ ...all[0], versions: all.map(({ version }) => version) })),
    unavailable: versions.flatMap((version) => version.unavailable),
  };
}

async function readRoot(transport: Transport, path: string, signal?: AbortSignal): Promise<Discovery[]> {
  const root = await transport.json<Root>({ method: 'GET', path, headers: { accept: ACCEPT }, signal });
  if (root.kind === 'APIGroupDiscoveryList') return (root.items ?? []).flatMap(fromAggregated);
  const apiVersions =
    root.versions ??
    root.groups?.flatMap(({ preferredVersion, versions = [] }) =>
      [preferredVersion ?? [], versions].flat().map(({ groupVersion }) => groupVersion),
    );
  if (!apiVersions) throw transport.unexpected(`no API groups at ${path}`);
  return Promise.all([...new Set(apiVersions)].map((apiVersion) => readLegacy(transport, apiVersion, signal)));
}

function fromAggregated({ metadata, versions = [] }: AggregatedGroup): Discovery[] {
  const group = metadata?.name ?? '';
  return versions.map(({ version, freshness, resources = [] }) => {
    if (freshness === 'Stale')
      return unavailable(apiVersionOf({ group, version }), 'its API service does not answer discovery');
    const served = resources.flatMap((entry) => {
      const { resource: plural, responseKind, singularResource, scope, subresources } = entry;
      // An entry without a kind is only there to hold subresources.
      if (!responseKind?.kind) return [];
      const resource = { group, version, kind: responseKind.kind, plural, namespaced: scope === 'Namespaced' };
      const below = (subresources ?? []).map(({ subresource }) => subresource);
      return describe(resource, singularResource, below, entry);
    });
    return { resources: served, unavailable: [] };
  });
}

async function readLegacy(transport: Transport, apiVersion: string, signal?: AbortSignal): Promise<Discovery> {
  const [group, version] = [groupOf(apiVersion), versionOf(apiVersion)];
  const path = versionPath({ group, version });
  let listed: LegacyResource[];
  try {
    listed = (await transport.json<{ resources?: LegacyResource[] }>({ method: 'GET', path, signal })).resources ?? [];
  } catch (error) {
    if (error instanceof ApiError || error instanceof ConnectionError) return unavailable(apiVersion, error.message);
    throw error;
  }
  const resources = listed.flatMap((entry) => {
    const { name: plural, kind, namespaced, singularName } = entry;
    if (plural.includes('/')) return [];
    const below = listed.flatMap(({ name }) => (name.startsWith(`${plural}/`) ? name.slice(plural.length + 1) : []));
    return describe({ group, version, kind, plural, namespaced }, singularName, below, entry);
  });
  return { resources, unavailable: [] };
}

function describe(
  resource: Resource,
  singular: string | undefined,
  subresources: string[],
  names: Names,
): ServedResource {
  const { shortNames, verbs, categories } = names;
  const known = { subresources, shortNames: shortNames ?? [], verbs: verbs ?? [], ...(categories && { categories }) };
  return asServedKind(resource, singular ? { ...known, singular } : known);
}

function unavailable(apiVersion: string, reason: string): Discovery {
  return { resources: [], unavailable: [{ apiVersion, reason }] };
}
