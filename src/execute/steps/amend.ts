import type { Name, WriteOptions } from '../../kube/api.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { Fields } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Resource } from '../../model/resource.ts';
import type { Outcome } from '../../model/step.ts';
import { refused, type StepContext } from '../context.ts';

export type Amendment = { patch: Fields } | { outcome: Outcome };

const ATTEMPTS = 8;

/** Journals and patches whatever bears a name, in the very state in which `decide` saw it. */
export async function amend(
  { client, writer }: StepContext,
  { resource, ...name }: Name & { resource: Resource },
  decide: (live: KubeObject) => Amendment | Promise<Amendment>,
  options?: WriteOptions,
): Promise<{ patched: KubeObject } | { outcome: Outcome }> {
  for (let attempt = 1; ; attempt++) {
    const live = await client.get(resource, name);
    if (!live) return { outcome: refused(`${resource.kind} ${name.name} does not exist`) };
    const amendment = await decide(live);
    if ('outcome' in amendment) return amendment;
    await writer.save('change', resource, live);
    try {
      return {
        patched: await client.patch(resource, live.metadata, { type: 'merge', body: amendment.patch }, options),
      };
    } catch (error) {
      if (attempt === ATTEMPTS || !hasStatus(error, 404, 409)) throw error;
    }
  }
}
