import { formatDuration, MINUTE, SECOND } from '../model/duration.ts';
import { UNKNOWN_TIME } from '../model/excerpt.ts';
import { refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import { kubectl } from './advice.ts';
import { ageOf, type Case } from './case.ts';
import type { Advice, Verdict } from './diagnosis.ts';
import type { FinalizerContext } from './finalizer-context.ts';
import { COLLECTOR_RATE } from './rules/ownership.ts';

/** Kubernetes' own controllers look again at least this often, so less silence than this means nothing. */
const RETRY_PERIOD = MINUTE;

export function inProgress(subject: Case, doing: string, evidence: Evidence[] = [], finalizer?: string): Verdict {
  return {
    cause: 'in-progress',
    confidence: evidence.length > 0 ? 'likely' : 'possible',
    detail: doing,
    summarise: (what) => `The deletion of ${what} is under way: ${doing}`,
    objects: [subject.object],
    finalizer,
    evidence: [...evidence, requested(subject)],
    advice: [{ summary: 'Wait, and ask again if it is still there in a few minutes.' }],
  };
}

export function unexplained(
  subject: Case,
  problem: string,
  { evidence = [], advice = [], finalizer }: Partial<Pick<Verdict, 'evidence' | 'advice' | 'finalizer'>> = {},
): Verdict {
  return {
    cause: 'unknown',
    confidence: 'possible',
    detail: problem,
    summarise: (what) => `The deletion of ${what} is stuck: ${problem}`,
    objects: [subject.object],
    finalizer,
    evidence: [...evidence, requested(subject)],
    advice,
  };
}

/** For a step that only a part of Kubernetes itself has yet to take. `backlog` is how many objects it has to get through. */
export function awaitingKubernetes(subject: Case, actor: string, task: string, backlog = 0): Verdict {
  if (ageOf(subject) < Math.max(subject.stuckAfter, RETRY_PERIOD) + (backlog / COLLECTOR_RATE) * SECOND)
    return inProgress(subject, `${actor} has yet to ${task}`);
  const advice = [{ summary: `Check that ${actor} is running, and read its log.` }];
  return unexplained(subject, `${actor} should ${task}, and nothing visible stops it`, { advice });
}

/** Whether there is reason to think that the finalizer's controller runs, here or out of sight. */
export function isServed({ health, hasLeader, attribution, symptoms }: FinalizerContext): boolean {
  const { builtIn, hosted } = attribution.entry?.controller ?? {};
  const hasSpoken = symptoms.some(({ evidence }) => evidence.source === 'log');
  return health?.state === 'running' || hasLeader || hasSpoken || Boolean(builtIn || hosted);
}

/** Advice that comes with the command for the controller's log, if it has a running Pod. */
export function logAdvice({ graph, health }: FinalizerContext, summary: string): Advice {
  const pod = health?.state === 'running' ? health.pods[0] : undefined;
  return { summary, argv: pod && kubectl(graph, 'logs', refOf(pod), '--all-containers', '--tail=200') };
}

function requested(subject: Case): Evidence {
  if (subject.since <= UNKNOWN_TIME) return { source: 'object', text: 'the input does not show for how long' };
  return { source: 'object', text: `the deletion was asked for ${formatDuration(ageOf(subject))} ago` };
}
