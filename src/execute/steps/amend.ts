import type { WriteOptions } from '../../kube/api.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { Fields } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Outcome } from '../../model/step.ts';
import { type Address, refused, type StepContext } from '../context.ts';

/** A merge patch, or else how the step ends without one. */
export type Amendment = { patch: Fields } | { outcome: Outcome };
export type Amended = { before: KubeObject; patched: KubeObject } | { outcome: Outcome };

const ATTEMPTS = 8;

/** Journals and patches whatever bears a name, in the very state in which `decide` saw it. */
export async function amend(
  { client, writer }: StepContext,
  { resource, ...name }: Address,
  decide: (live: KubeObject) => Amendment | Promise<Amendment>,
  { ifAbsent, ...options }: WriteOptions & { ifAbsent?: Outcome } = {},
): Promise<Amended> {
  for (let attempt = 1; ; attempt++) {
    const before = await client.get(resource, name);
    if (!before) return { outcome: ifAbsent ?? refused(`${resource.kind} ${name.name} does not exist`) };
    const amendment = await decide(before);
    if ('outcome' in amendment) return amendment;
    await writer.save('change', resource, before);
    try {
      const patched = await client.patch(resource, before.metadata, { type: 'merge', body: amendment.patch }, options);
      return { before, patched };
    } catch (error) {
      // The next read tells a lost race from an object that went or was replaced.
      if (attempt === ATTEMPTS || !hasStatus(error, 404, 409)) throw error;
    }
  }
}

export function ifNeeded(patch: Fields | undefined): Amendment {
  return patch ? { patch } : { outcome: { status: 'unchanged' } };
}
