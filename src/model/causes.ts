interface CauseTraits {
  /**
   * `blocker`: it holds up a deletion. `progress`: a deletion is merely under way. `fault`: it concerns objects that
   * nobody is deleting. `refusal`: it is why a command will not write. `answer`: it answers a question about
   * an object that is not stuck.
   */
  class: 'blocker' | 'progress' | 'fault' | 'refusal' | 'answer';
  /** The lower, the sooner it should be cleared. */
  rank: number;
  /** It stops every write to some objects, and so comes before what stops one cleanup. */
  stopsWrites?: true;
  /** Advice on it that is no repair of ours is a way to let the deletion go ahead, and has that impact. */
  resumes?: true;
  /** It may go on showing for a while after a controller has been started, or after any repair. */
  lingersAfter?: 'start' | 'repair';
}

export const CAUSES = {
  'controller-gone': { class: 'blocker', rank: 23, resumes: true },
  'controller-down': { class: 'blocker', rank: 21, resumes: true, lingersAfter: 'start' },
  'controller-forbidden': { class: 'blocker', rank: 22, resumes: true },
  'dependency-missing': { class: 'blocker', rank: 30, resumes: true, lingersAfter: 'repair' },
  'cleanup-failing': { class: 'blocker', rank: 31, resumes: true, lingersAfter: 'repair' },
  'webhook-blocking': { class: 'blocker', rank: 13, stopsWrites: true, resumes: true, lingersAfter: 'repair' },
  'api-unavailable': { class: 'blocker', rank: 11, stopsWrites: true, lingersAfter: 'repair' },
  'conversion-failing': { class: 'blocker', rank: 12, stopsWrites: true },
  'in-use': { class: 'blocker', rank: 42 },
  'drain-blocked': { class: 'blocker', rank: 43 },
  'node-unreachable': { class: 'blocker', rank: 20 },
  'owner-cycle': { class: 'blocker', rank: 40 },
  'dependents-recreated': { class: 'blocker', rank: 41 },
  unknown: { class: 'blocker', rank: 50 },
  'in-progress': { class: 'progress', rank: 70 },
  orphan: { class: 'fault', rank: 63 },
  'stale-owner': { class: 'fault', rank: 60 },
  'invalid-owner': { class: 'fault', rank: 62 },
  stranded: { class: 'fault', rank: 10, stopsWrites: true },
  'volume-released': { class: 'fault', rank: 59 },
  runaway: { class: 'fault', rank: 61 },
  'would-strand': { class: 'refusal', rank: 0 },
  'would-destroy': { class: 'refusal', rank: 0 },
  protected: { class: 'refusal', rank: 0 },
  'release-stuck': { class: 'fault', rank: 59 },
  'manifest-rejected': { class: 'refusal', rank: 0 },
  'merge-rejected': { class: 'refusal', rank: 0 },
  'immutable-field': { class: 'refusal', rank: 0 },
  'field-conflict': { class: 'refusal', rank: 0 },
  'target-terminating': { class: 'refusal', rank: 0 },
  'would-return': { class: 'answer', rank: 80 },
  deleted: { class: 'answer', rank: 81 },
} satisfies Record<string, CauseTraits>;

export type Cause = keyof typeof CAUSES;

export function traitsOf(cause: Cause): CauseTraits {
  return CAUSES[cause];
}

export function byImportance(a: Cause, b: Cause): number {
  return traitsOf(a).rank - traitsOf(b).rank;
}

export function isProblem({ cause }: { cause: Cause }): boolean {
  return !['progress', 'answer'].includes(traitsOf(cause).class);
}
