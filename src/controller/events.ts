import type { KubeClient } from '../kube/api.ts';
import { hasStatus } from '../kube/errors.ts';
import { builtin } from '../model/builtins.ts';
import { messageOf } from '../model/errors.ts';
import type { KubeObject } from '../model/object.ts';
import { refOf } from '../model/ref.ts';
import { scrub } from '../secrets/text.ts';
import type { Logger } from './logger.ts';
import { digest } from './marks.ts';

export interface Notice {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

const REMEMBERED = 10_000;

/** Records each distinct Event once, so that a controller which repeats itself writes nothing. */
export class EventRecorder {
  readonly #client: KubeClient;
  readonly #component: string;
  readonly #log: Logger;
  readonly #recorded = new Set<string>();

  constructor(client: KubeClient, component: string, log: Logger) {
    this.#client = client;
    this.#component = component;
    this.#log = log;
  }

  /** Never rejects: an Event is a courtesy, and a namespace that is being deleted accepts none. */
  async record(object: KubeObject, notice: Notice): Promise<void> {
    const { namespace = 'default', name, uid, generation } = object.metadata;
    const id = digest(JSON.stringify([uid, generation, notice.type, notice.reason, notice.message]), 16);
    if (this.#recorded.has(id)) return;
    if (this.#recorded.size >= REMEMBERED) this.#recorded.clear();
    this.#recorded.add(id);
    const now = new Date().toISOString();
    try {
      await this.#client.create(builtin.event, {
        apiVersion: 'v1',
        kind: 'Event',
        metadata: { namespace, name: `${name.slice(0, 200)}.${id}` },
        involvedObject: refOf(object),
        ...notice,
        message: scrub(notice.message),
        source: { component: this.#component },
        firstTimestamp: now,
        lastTimestamp: now,
        count: 1,
      });
    } catch (error) {
      if (!hasStatus(error, 409)) this.#log.debug({ err: messageOf(error) }, 'cannot record an Event');
    }
  }
}
