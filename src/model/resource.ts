/** All that is needed to build the URL of a kind. */
export interface Resource {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** Its objects are parts of others, and are read under UIDs of their own: see `asPart`. */
  servesParts?: boolean;
}

/** A kind as discovery describes it, at its preferred version. */
export interface ServedResource extends Resource {
  /** Every served version, the preferred one first. */
  versions: string[];
  singular: string;
  shortNames: string[];
  /** Such as `all`. */
  categories?: string[];
  verbs: string[];
  subresources: string[];
}

export interface Discovery {
  resources: ServedResource[];
  /** API versions that did not answer. Their kinds are unknown, not absent. */
  unavailable: { apiVersion: string; reason: string }[];
}

/** For a kind that discovery does not describe. */
export function asServedKind(resource: Resource, known: Partial<ServedResource> = {}): ServedResource {
  const singular = resource.kind.toLowerCase();
  return { singular, shortNames: [], verbs: [], subresources: [], ...resource, versions: [resource.version], ...known };
}

export function apiVersionOf({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return group ? `${group}/${version}` : version;
}

/** `deployments.apps`, or `secrets`: the name that kubectl and RBAC errors use. */
export function resourceName({ group, plural }: Pick<Resource, 'group' | 'plural'>): string {
  return group ? `${plural}.${group}` : plural;
}
