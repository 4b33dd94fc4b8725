import type { KubeClient } from '../../kube/api.ts';
import { hasStatus } from '../../kube/errors.ts';
import { builtin } from '../../model/builtins.ts';
import { isRecord, stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { namespacedName } from '../../model/ref.ts';

/** The Leases that an operator holds. Its successor would sit idle until they ran out, and be taken for broken. */
export class HeldLeases {
  readonly #client: KubeClient;
  readonly #held = new Map<string, KubeObject['metadata']>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  /** Takes the reply to a write. Gives a key if it is a Lease with a holder. */
  note(reply: unknown): string | undefined {
    if (!isRecord(reply) || reply.kind !== builtin.lease.kind || !stringAt(reply, 'spec.holderIdentity')) return;
    const { metadata } = reply as unknown as KubeObject;
    const key = `Lease ${namespacedName(metadata)}`;
    this.#held.set(key, metadata);
    return key;
  }

  /** As a leader does that steps down. */
  async release(): Promise<void> {
    const patch = { type: 'merge', body: { spec: { holderIdentity: null } } } as const;
    for (const [key, metadata] of this.#held) {
      this.#held.delete(key);
      try {
        await this.#client.patch(builtin.lease, { ...metadata, resourceVersion: undefined }, patch);
      } catch (error) {
        if (!hasStatus(error, 404, 409)) throw error;
      }
    }
  }
}
