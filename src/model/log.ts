/** A line names an object `exact`ly, or by a `name` that one in another namespace could have too. */
export type Mention = 'exact' | 'name';

/** One entry of a controller's log, whatever format it was written in. */
export interface LogRecord {
  /** Milliseconds since the epoch. Absent when the line does not give the whole date. */
  time?: number;
  level?: 'error' | 'warning' | 'info';
  message: string;
  error?: string;
  /** The entry's other keys, such as `name`, `namespace` and `controller`. */
  fields: Record<string, unknown>;
  /** The line as the controller wrote it, without colours or kubectl's prefixes. It may hold secrets: never print it. */
  line: string;
  /** A snapshot file cannot hold the line, so it holds which terminating objects that was about, by UID. */
  mentions?: Record<string, Mention>;
}
