// Two savings for large sets, neither of which changes a verdict.

import { Kinds } from '../../execute/kinds.ts';
import { readEach } from '../../execute/read-each.ts';
import { isNumber } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Context } from '../context.ts';
import type { Target } from '../targets.ts';

/** What bore an object's name a moment ago. It is used only where the dry run then bears it out. */
export type Sighting = KubeObject | 'absent';

const WORTH_A_SURVEY = 20;

/** Reads the live objects by list, where that saves a request for each. What cannot be read is left out. */
export async function survey(targets: readonly Target[], { client, lookups }: Context): Promise<Map<Target, Sighting>> {
  const sightings = new Map<Target, Sighting>();
  if (targets.length < WORTH_A_SURVEY) return sightings;
  const wanted = targets.flatMap((target) => {
    const { resource, manifest } = target;
    const { namespace, name } = manifest.metadata;
    return resource && lookups.served(manifest.apiVersion, manifest.kind) ? { resource, namespace, name, target } : [];
  });
  await readEach({ client, kinds: new Kinds(client) }, wanted, {
    metadataOnly: false,
    found: ({ target }, live) => sightings.set(target, live ?? 'absent'),
  });
  return sightings;
}

/**
 * Whether a create, which costs the server about half as much as an apply, would be judged the same. An apply is
 * stricter about nulls and about list items with the same key, and without the schema any shared value may be a key.
 */
export function createsAsItApplies(value: unknown): boolean {
  if (typeof value !== 'object') return true;
  if (value === null) return false;
  const scalars = (Array.isArray(value) ? value : []).flatMap(scalarsOf);
  return new Set(scalars).size === scalars.length && Object.values(value).every(createsAsItApplies);
}

function scalarsOf(item: unknown): string[] {
  const fields = typeof item === 'object' ? Object.entries(item ?? {}) : [['', item]];
  return fields.flatMap(([name, value]) => (typeof value === 'object' && !isNumber(value) ? [] : `${name}=${value}`));
}
