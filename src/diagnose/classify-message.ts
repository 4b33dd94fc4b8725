import type { Condition } from '../model/object.ts';

/** How a controller's words read. They are free text, so this goes by English keywords. */
export type MessageClass = 'failure' | 'refusal' | 'wait' | 'activity';

const ABOUT_DELETION = /delet|finaliz|clean-?up|terminat|teardown|destroy|deprovision|uninstall/i;
const FAILURE =
  /error|fail|cannot|can't|unable|could not|denied|forbidden|not ?found|timed? ?out|invalid|unauthori[sz]ed|refus/i;
/** A connection that is refused is no decision of the controller. */
const REFUSAL = /(?<!conn(ection)?[ _]?(was )?|actively )refus|not (supported|allowed|permitted)/i;
const DELIBERATE_WAIT = /IsBlocked|blocked|HasDependents|in[- ]?use|still (used|referenced|has)/i;

export function isAboutDeletion({ type, reason = '', message = '' }: Condition): boolean {
  return ABOUT_DELETION.test(`${type} ${reason} ${message}`);
}

export function classifyFailure(message: string): MessageClass {
  return REFUSAL.test(message) ? 'refusal' : 'failure';
}

export function classifyCondition({ type, status, reason = '', message = '' }: Condition): MessageClass {
  const namesTrouble = FAILURE.test(type) || DELIBERATE_WAIT.test(type) || /Degraded|Stalled/.test(type);
  if (namesTrouble && status !== 'True') return 'activity';
  const text = `${type} ${reason} ${message}`;
  if (DELIBERATE_WAIT.test(`${type} ${reason}`)) return 'wait';
  const isBadNews = namesTrouble || status !== 'True' || ABOUT_DELETION.test(type);
  return isBadNews && (FAILURE.test(text) || REFUSAL.test(text)) ? classifyFailure(text) : 'activity';
}
