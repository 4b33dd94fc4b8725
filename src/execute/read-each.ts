import type { KubeClient, Name } from '../kube/api.ts';
import { countObjects } from '../kube/count.ts';
import { type ApiError, type ConnectionError, hasStatus, isRefusal, isTransient } from '../kube/errors.ts';
import { inParallel } from '../kube/parallel.ts';
import { getOrCreate, groupBy } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import type { Gap } from '../model/report.ts';
import { apiVersionOf, type Resource, resourceName } from '../model/resource.ts';
import type { Address } from './context.ts';
import { Kinds } from './kinds.ts';

export interface Reading<T> {
  metadataOnly: boolean;
  /** Default: as discovery shows them now. */
  kinds?: Kinds;
  /** Called once for each item that could be read, with whatever bears its name. It is not kept afterwards. */
  found(item: T, live: KubeObject | undefined): void;
  /** Called instead for an item that could not be read, which says nothing about whether it exists. */
  unread?(item: T, error: ApiError | ConnectionError): void;
}

/** Whole objects cost more to list, so it takes more of them to make a list cheaper than a GET for each. */
const STRATEGY = {
  metadata: { listNamespaceFrom: 8, listClusterFrom: 50, listsAtOnce: 8, pageSize: undefined },
  whole: { listNamespaceFrom: 20, listClusterFrom: 2000, listsAtOnce: 4, pageSize: 200 },
};
/** From here it pays to ask whether most of the kind is wanted. */
const MANY_REQUESTS = 100;
const GETS_AT_ONCE = 16;
/** What `keep` gives for an item of a list that is not needed afterwards. */
export const DISCARDED: KubeObject = { apiVersion: '', kind: '', metadata: { name: '', uid: '' } };

/** Reads many named objects in as few requests as is sensible, holding no more than a few pages at a time. */
export async function readEach<T extends Address>(
  client: KubeClient,
  items: readonly T[],
  reading: Reading<T>,
): Promise<void> {
  const keys = new Map<Resource, string>();
  const keyOf = ({ resource }: T): string =>
    getOrCreate(keys, resource, () => `${apiVersionOf(resource)}/${resource.plural}`);
  const batches = [...groupBy(items, keyOf).values()].map((group) => new Batch(client, group, reading));
  await inParallel(batches, 2, (batch) => batch.read());
}

/** What an item that could not be read leaves open. */
export function gapAt({ resource, namespace }: Omit<Address, 'name'>, error: Error): Gap {
  const type = hasStatus(error, 403) ? 'forbidden' : 'failed';
  return { resource: resourceName(resource), ...(namespace && { namespace }), type, reason: error.message };
}

/** The items of one resource. Each way of reading leaves to the next what it could not settle. */
class Batch<T extends Address> {
  readonly #client: KubeClient;
  readonly #kinds: Kinds;
  readonly #resource: Resource;
  readonly #reading: Reading<T>;
  readonly #strategy: (typeof STRATEGY)[keyof typeof STRATEGY];
  /** What is still to be read, by namespace and name. */
  readonly #open = new Map<string | undefined, Map<string, [T, ...T[]]>>();

  constructor(client: KubeClient, items: [T, ...T[]], reading: Reading<T>) {
    this.#client = client;
    this.#kinds = reading.kinds ?? new Kinds(client);
    this.#resource = items[0].resource;
    this.#reading = reading;
    this.#strategy = reading.metadataOnly ? STRATEGY.metadata : STRATEGY.whole;
    for (const [namespace, group] of groupBy(items, (item) => this.#homeOf(item)))
      this.#open.set(
        namespace,
        groupBy(group, ({ name }) => name),
      );
  }

  async read(): Promise<void> {
    const { listNamespaceFrom, listClusterFrom, listsAtOnce, pageSize } = this.#strategy;
    const counts = [...this.#open.values()].map(({ size }) => size);
    const crowded = [...this.#open].filter(([, { size }]) => size >= listNamespaceFrom);
    const requests = counts.reduce((sum, count) => sum + (count >= listNamespaceFrom ? 1 : count), 0);

    if (requests >= listClusterFrom) await this.#list(undefined, pageSize);
    else if (requests >= MANY_REQUESTS && (await this.#areMost(counts))) await this.#list(undefined);
    await inParallel(crowded, listsAtOnce, ([namespace]) => this.#list(namespace, pageSize));
    await inParallel(this.#namesIn(undefined), GETS_AT_ONCE, (name) => this.#get(name));
  }

  async #areMost(counts: number[]): Promise<boolean> {
    // Whatever keeps the count from us, the reads that follow will meet too.
    const all = await countObjects(this.#client, this.#resource).catch(() => undefined);
    return all !== undefined && counts.reduce((a, b) => a + b) * 2 >= all.count;
  }

  async #list(namespace: string | undefined, pageSize?: number): Promise<void> {
    if (this.#namesIn(namespace).length === 0) return;
    const keep = (object: KubeObject): KubeObject => {
      this.#settle(object.metadata, object);
      return DISCARDED;
    };
    try {
      const { metadataOnly } = this.#reading;
      await this.#client.list(this.#resource, { namespace, metadataOnly, pageSize, keep });
      // Pages go in order of name, so even pages from different moments miss nothing that was there throughout.
      for (const name of this.#namesIn(namespace)) this.#settle(name, undefined);
    } catch (error) {
      await this.#explain(error, this.#namesIn(namespace));
    }
  }

  async #get(name: T): Promise<void> {
    if (!this.#open.get(this.#homeOf(name))?.has(name.name)) return;
    try {
      const { metadataOnly } = this.#reading;
      this.#settle(name, await this.#client.get(this.#resource, name, { metadataOnly }));
    } catch (error) {
      await this.#explain(error, [name]);
      this.#giveUp([name], error as ApiError);
    }
  }

  /** A refusal may not apply to a narrower read. Silence and overload do, and more requests would only add to them. */
  async #explain(error: unknown, names: T[]): Promise<void> {
    if (isTransient(error)) {
      this.#giveUp(this.#namesIn(undefined), error);
    } else if (!isRefusal(error)) {
      throw error;
    } else if (await this.#kinds.isUninstalled(this.#resource, error)) {
      for (const name of names) this.#settle(name, undefined);
    }
  }

  #settle(name: Name, live: KubeObject | undefined): void {
    for (const item of this.#take(name)) this.#reading.found(item, live);
  }

  #giveUp(names: T[], error: ApiError | ConnectionError): void {
    for (const item of names.flatMap((name) => this.#take(name))) this.#reading.unread?.(item, error);
  }

  #take(name: Name): T[] {
    const names = this.#open.get(this.#homeOf(name));
    const items = names?.get(name.name) ?? [];
    names?.delete(name.name);
    return items;
  }

  /** One item for each name that is still to be read, in one namespace or in all. */
  #namesIn(namespace: string | undefined): T[] {
    const homes = namespace === undefined ? this.#open.values() : [this.#open.get(namespace)];
    const items: T[] = [];
    for (const names of homes) for (const [item] of names?.values() ?? []) items.push(item);
    return items;
  }

  #homeOf({ namespace }: Name): string | undefined {
    return this.#resource.namespaced ? namespace : undefined;
  }
}
