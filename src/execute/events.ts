/** What a run is busy with. The counts are those of the current wave. */
export type ExecutionEvent =
  | { type: 'saving'; done: number; total: number }
  | { type: 'writing'; subject: string; done: number; total: number }
  | { type: 'waiting'; subject: string; done?: number; total?: number }
  | { type: 'retrying'; error: Error }
  /** The server has slowed down, so fewer requests are now in flight. */
  | { type: 'backing-off'; concurrency: number; latency: number };
