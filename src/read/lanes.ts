import pLimit from 'p-limit';

/** To a server that is near, more connections only add TLS handshakes. */
const FEWEST_READS = 12;
export const MOST_READS = 128;
const MOST_COSTLY = 16;

/**
 * Says how many reads are in flight. The further the server, the more: about one for each millisecond that the fastest
 * answer took. So a look at a namespace costs a round trip or two, and no server gets much over 1,000 a second.
 */
export class Lanes {
  readonly #all = pLimit(FEWEST_READS);
  readonly #costly = pLimit(MOST_COSTLY);
  #fastest = Number.POSITIVE_INFINITY;

  /** For a read of one object, or of one namespace. */
  narrow<T>(read: () => Promise<T>): Promise<T> {
    return this.#all(async () => {
      // Time in which this process was busy says nothing of the server.
      const started = performance.nodeTiming.idleTime;
      return read().finally(() => {
        this.#fastest = Math.min(this.#fastest, performance.nodeTiming.idleTime - started);
        this.#all.concurrency = Math.min(Math.max(Math.round(this.#fastest), FEWEST_READS), MOST_READS);
      });
    });
  }

  /** For one that may load the server, however far it is: a list of the whole cluster, a log, or a dry run. */
  wide<T>(read: () => Promise<T>): Promise<T> {
    return this.#costly(() => this.narrow(read));
  }
}
