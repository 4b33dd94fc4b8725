// No precondition keeps a delete from taking a dependent that came after the plan, and one wave can last minutes.

import type { Graph } from '../../graph/graph.ts';
import { isTransient, tolerating } from '../../kube/errors.ts';
import { pause } from '../../kube/pause.ts';
import { SECOND } from '../../model/duration.ts';
import { Inspector } from '../../read/inspector.ts';
import type { Change } from '../change.ts';

const SHORTEST_REST = 2 * SECOND;
/** A look competes with the deletes, so it earns a rest of so many times its length. */
const REST_PER_LOOK = 10;

/** Puts the question to a fresh reading now and then, for as long as the work lasts. */
export async function lookingMeanwhile<T, Answer>(
  { client, catalogue }: Change,
  { question, onAnswer }: { question(graph: Graph): Answer; onAnswer(answer: Answer): void },
  work: Promise<T>,
): Promise<T> {
  const over = new AbortController();
  const { signal } = over;
  const look = async (): Promise<void> =>
    onAnswer((await (await Inspector.live(client, { catalogue, signal })).ask(question)).result);
  const keepLooking = async (): Promise<void> => {
    for (await pause(SHORTEST_REST, signal); !signal.aborted; ) {
      const started = performance.now();
      await look().catch(tolerating((error) => signal.aborted || isTransient(error)));
      await pause(Math.max(SHORTEST_REST, (performance.now() - started) * REST_PER_LOOK), signal);
    }
  };
  const both = [work.finally(() => over.abort()), keepLooking()] as const;
  // A look that fails must not leave the work running behind the command's back.
  await Promise.allSettled(both);
  return (await Promise.all(both))[0];
}
