const MEGABYTE = 1024 * 1024;

/** What one input may ask of us. Past these, it is refused before it can exhaust the memory or the stack. */
export const LIMITS = {
  /** Before and after gzip. Just under the longest string that V8 can hold. */
  fileBytes: 500 * MEGABYTE,
  /** A snapshot's file, after gzip, as unmoor wrote it: some three million objects. It is read a line at a time. */
  snapshotBytes: 1536 * MEGABYTE,
  /** Parsing YAML takes about fifteen times its size in memory. */
  yamlDocumentBytes: 100 * MEGABYTE,
  /** All that is in one archive, read or not. What is read of it may add up to `fileBytes`. */
  archiveBytes: 8192 * MEGABYTE,
  archiveEntries: 200_000,
  /** Rules read only the recent part of a container's log. */
  logTailBytes: MEGABYTE,
  nesting: 200,
  /** How much the aliases of one file may add to it, counting one for each value and each character. */
  aliasExpansion: 4 * MEGABYTE,
} as const;

export function megabytes(bytes: number): string {
  return `${Math.round(bytes / MEGABYTE)} MB`;
}

export const TOO_DEEP = `nested more than ${LIMITS.nesting} levels deep`;
