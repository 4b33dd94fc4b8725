import { messageOf } from '../../model/errors.ts';
import { uidOf } from '../../model/object.ts';
import { type ChangeRequest, type ChangeResult, changing } from '../change.ts';
import type { Host } from '../host.ts';
import { checkNotBlank } from '../usage.ts';
import type { ObjectChoice } from './choose-objects.ts';
import { findDoubles } from './doubles.ts';
import { proposeRestore } from './propose.ts';

export interface RestoreRequest extends ChangeRequest, ObjectChoice {
  /** Default: the latest. */
  run?: string;
}

/** Re-creates what a run removed, from the journal. */
export function restore(request: RestoreRequest, host: Host): Promise<ChangeResult> {
  checkNotBlank({ namespace: request.namespace });
  checkNotBlank({ selector: request.selector }, 'a label');
  return changing('restore', request, host, async (change) => {
    const proposal = await change.agree(async () => ({
      ...(await proposeRestore(change.client, change.journal, request.run, request)),
      inspector: await change.inspect(),
    }));
    if (!proposal) return undefined;
    // One object that is refused must not keep the rest from coming back.
    const { finished, results } = await change.run(proposal.plan, { keepGoing: true });
    const doubles = change.stopped ? [] : await findDoubles(change.client, proposal.plan);
    const back = results.flatMap(({ step, outcome }) =>
      step.action === 'recreate' && outcome.status !== 'failed' && outcome.status !== 'skipped'
        ? uidOf(step.object)
        : [],
    );
    // Without this note, `why` would put their next deletion down to that run.
    const unnoted =
      back.length > 0 ? await change.journal.noteRestored(proposal.run, back).catch(messageOf) : undefined;
    return {
      warnings: [
        ...doubles,
        ...proposal.warnings,
        ...(unnoted ? [`The journal does not say that these are back: ${unnoted}`] : []),
      ],
      finished: finished && !proposal.blocked && doubles.length === 0,
    };
  });
}
