import pMap from 'p-map';

/** Works on so many items at once. After a failure it starts no more, and lets the rest end before it throws. */
export async function inParallel<T>(
  items: readonly T[],
  concurrency: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const failures: unknown[] = [];
  await pMap(items, (item) => failures.length > 0 || work(item).catch((error) => failures.push(error)), {
    concurrency,
  });
  if (failures.length > 0) throw failures[0];
}
