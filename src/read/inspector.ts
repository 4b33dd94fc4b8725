import { bundledCatalogue } from '../catalogue/bundled.ts';
import type { Catalogue } from '../catalogue/catalogue.ts';
import { gapsOf } from '../graph/gaps.ts';
import { Graph } from '../graph/graph.ts';
import type { KubeClient } from '../kube/api.ts';
import { uniqueBy } from '../model/collections.ts';
import { UnmoorError } from '../model/errors.ts';
import type { Gap } from '../model/report.ts';
import type { Read } from '../snapshot/reads.ts';
import { Snapshot } from '../snapshot/snapshot.ts';
import { ClusterReader, type ReaderOptions } from './cluster-reader.ts';
import { forgetWithdrawnKinds } from './withdrawn.ts';

type Reader = Pick<ClusterReader, 'read'>;

export interface Inspection<T> {
  result: T;
  /** What the question needed and could not get. */
  gaps: Gap[];
  /** The graph that gave the result. */
  graph: Graph;
  /** For further questions about the same reading of the cluster. */
  inspector: Inspector;
}

/** Each round goes one link down a chain. A cluster that keeps changing must not keep us for ever. */
const MOST_ROUNDS = 40;

/** Answers pure questions about a cluster by reading what they ask for, or about a recording as far as it goes. */
export class Inspector {
  readonly snapshot: Snapshot;
  readonly catalogue: Catalogue;
  readonly #reader: Reader | undefined;
  readonly #expected: ((graph: Graph) => unknown)[] = [];

  constructor(snapshot: Snapshot, catalogue: Catalogue = bundledCatalogue, reader?: Reader) {
    this.snapshot = snapshot;
    this.catalogue = catalogue;
    this.#reader = reader;
  }

  /** What an inspector has read it does not read again, so take a new one to see what has changed. */
  static async live(client: KubeClient, options: ReaderOptions & { catalogue?: Catalogue } = {}): Promise<Inspector> {
    const { server, context } = client.destination;
    const discovery = await client.discover({ signal: options.signal });
    const snapshot = new Snapshot({ source: 'cluster', server, context }, Date.now(), discovery);
    const reader = new ClusterReader(client, snapshot, options.catalogue ?? bundledCatalogue, options);
    return new Inspector(snapshot, options.catalogue, {
      async read(wanted): Promise<void> {
        await reader.read(wanted);
        await forgetWithdrawnKinds(client, snapshot, options.signal);
      },
    });
  }

  get isLive(): boolean {
    return this.#reader !== undefined;
  }

  /** Says what is likely to be asked later. Its reads go along with each round that is made anyway, and are no gaps. */
  expect(question: (graph: Graph) => unknown): void {
    this.#expected.push(question);
  }

  /** Asks until the question wants nothing more. It is asked several times, so it must have no side effects. */
  async ask<T>(
    question: (graph: Graph) => T,
    isWorthwhile: (read: Read) => boolean = () => true,
  ): Promise<Inspection<T>> {
    for (let round = 0; ; round++) {
      const graph = new Graph(this.snapshot, this.catalogue);
      const result = question(graph);
      const wanted = [...graph.wanted.values()].filter(isWorthwhile);
      if (!this.#reader || wanted.length === 0 || round === MOST_ROUNDS) {
        const all = [...this.snapshot.lacks.gaps, ...gapsOf(graph, this.#whyUnread())];
        const gaps = uniqueBy(all, ({ resource, namespace }) => `${resource} ${namespace}`);
        return { result, gaps, graph, inspector: this };
      }
      const ahead = new Graph(this.snapshot, this.catalogue);
      for (const expected of this.#expected) expected(ahead);
      await this.#reader.read([...wanted, ...ahead.wanted.values()]);
    }
  }

  #whyUnread(): string {
    if (this.#reader) return 'it kept changing while it was being read';
    return this.snapshot.origin.source === 'dump' ? 'not in the dump' : 'not in the snapshot';
  }
}

export class NotFoundError extends UnmoorError {
  constructor(what: string, inspector: Inspector) {
    const where = inspector.isLive
      ? 'does not exist'
      : `is not in the ${inspector.snapshot.origin.source === 'dump' ? 'dump' : 'snapshot'}`;
    super('not-found', `${what} ${where}`);
  }
}
