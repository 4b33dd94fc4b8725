// How a controller's words read. They are free text, so this goes by whole English words.
import type { Condition } from '../model/object.ts';

/** A `wait` is for something else to happen. In a `pause`, the controller has been told to leave the object alone. */
export type MessageClass = 'failure' | 'refusal' | 'wait' | 'pause' | 'activity';

/** Each choice is a pattern of whole words. */
const anyOf = (...choices: string[]): RegExp => new RegExp(String.raw`\b(?:${choices.join('|')})\b`);

const DELETION = anyOf(
  '(?:delet|finaliz|terminat|destroy|deprovision|uninstall|remov|detach|drain|evict|prun|purg|decommission|clean)[a-z]*',
  'tear(?:ing)? ?down',
);
const FAILURE = anyOf('errors?|errored|err|exception|fail(?:s|ed|ing|ure)?|unable|could(?: not|n.t)|timed out|panic');
/** These tell of a failure only where bad news is expected. In a line of information they are as often an aside. */
const TROUBLE = anyOf(
  'cannot|can.t|denied|forbidden|not found|missing|timeout|invalid|unauthori[sz]ed|unreachable|expired|degraded|stalled',
);
const HARMLESS = anyOf(
  'already (?:been )?(?:deleted|removed|gone)|(?:deleted|removed) already|ignor(?:e|ed|ing)|assuming',
);
const TRANSPORT = anyOf(
  'conn(?:ection)? ?(?:was )?(?:refused|reset|aborted|timed out)|refused (?:the )?connection|actively refused|refused stream',
  'econn[a-z]+|etimedout|enotfound|dial (?:tcp|udp|unix)|no such host|no route to host|network is unreachable',
  'tls handshake|x509|broken pipe|eof|address already in use',
);
/** The answer of another system, which the controller only passes on. Whatever that says, the controller has failed. */
const RELAYED = anyOf(
  '(?:api|rpc|operation|client) error|googleapi|request ?id|(?:status|error) ?code|(?:status|code|http|error|response) [45]\\d\\d',
  'admission webhook|(?:method|operation) not (?:allowed|permitted)|dependency violation|[a-z]+(?<! an) exception',
);
const REFUSAL = anyOf(
  'refus(?:e|es|ed|ing|al)|not (?:supported|allowed|permitted)|(?:deletion|delete) protect(?:ion|ed)',
);
const PAUSE = anyOf('paused|suspended|unmanaged|reconcil[a-z]+ (?:is )?disabled');
const DELIBERATE = anyOf(
  'in use|being used|(?:used|referenced) by|blocked|has dependents|still (?:used|referenced|attached|bound|mounted)',
  'will not be deleted|wait[a-z]* (?:[a-z]+ ){0,4}(?:hooks?|approval|confirmation)',
);
const WAIT = anyOf(
  '(?:a?wait(?:s|ing)?|remain(?:s|ing)?|pending|until|yet|not ready)',
  'still (?:ha(?:s|ve)|exists?|present)',
);
const OPENS_WITH_WAIT = /^(?:still )?a?waiting\b/;
const FAILED_DELETE = anyOf('(?:failed to|unable to|could not|error) (?:delet|remov|detach|destroy)[a-z]*');
const NEGATED =
  /\b(?:no|0|without|not|no longer) (?:errors?|failed|failures?|paused|suspended|blocked|in use|remaining|pending)\b|\berr(?:or)? (?:nil|null|none|status|state|count|handler)\b/g;

/** In lower case, with `CamelCase` taken apart. Names such as `error-pages` or `shop/paused` are left out. */
export function wordsOf(text: string): string {
  return text
    .replace(/\b(in|clean|tear|time)-(use|up|down|out)\b(?!-)/gi, '$1 $2')
    .replace(/[\w./-]+/g, (word) => (/\w[./-]\w/.test(word) ? ' ' : word))
    .replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, ' ')
    .toLowerCase()
    .replace(/[^a-z\d']+/g, ' ')
    .replace(NEGATED, '')
    .trim();
}

export function isAboutDeletion(text: string): boolean {
  return DELETION.test(wordsOf(text));
}

/** The controller could not reach something, which is no decision of anyone's. */
export function isTransportError(text: string): boolean {
  return TRANSPORT.test(wordsOf(text)) || text.includes('i/o timeout');
}

/** Of a wait: the controller holds the object on purpose, and is not merely seeing its own work through. */
export function isDeliberate(text: string): boolean {
  return DELIBERATE.test(wordsOf(text));
}

/** For what was reported as an error or a warning. Controllers also return an error in order to be called again. */
export function classifyFailure(text: string): MessageClass {
  const words = wordsOf(text);
  if (isTransportError(text) || RELAYED.test(words)) return 'failure';
  if (REFUSAL.test(words)) return 'refusal';
  if (DELIBERATE.test(words) && !FAILED_DELETE.test(words)) return 'wait';
  // Go wraps errors from the outside in, so the last clause is the reason.
  const reason = wordsOf(text.split(': ').at(-1) ?? '');
  if (FAILURE.test(reason)) return 'failure';
  if (OPENS_WITH_WAIT.test(reason)) return 'wait';
  // With a status code, it is someone's account that is suspended.
  return PAUSE.test(reason) && !FAILED_DELETE.test(words) && !/\b[45]\d\d\b|account|subscription/.test(words)
    ? 'pause'
    : 'failure';
}

/** For words that nothing marks as bad news. Unless `expectsTrouble`, only outright words of failure make one. */
export function classifyRemark(text: string, expectsTrouble = false): MessageClass {
  const words = wordsOf(text);
  if (HARMLESS.test(words) && !PAUSE.test(words)) return 'activity';
  if (FAILURE.test(words) || isTransportError(text) || REFUSAL.test(words)) return classifyFailure(text);
  if (PAUSE.test(words)) return 'pause';
  if (DELIBERATE.test(words)) return 'wait';
  if (expectsTrouble && TROUBLE.test(words)) return 'failure';
  return WAIT.test(words) ? 'wait' : 'activity';
}

/** `Ready` is bad news when it is False, and `DeleteFailed` when it is True. Good news has no class. */
export function classifyCondition({ type, status, reason = '', message = '' }: Condition): MessageClass | undefined {
  const ofType = classifyRemark(type, true);
  const text = [reason, message].filter(Boolean).join(': ');
  const ofText = classifyRemark(text, true);
  if (ofType !== 'activity') {
    if (status !== 'True') return undefined;
    return ofType === 'failure' && ofText !== 'activity' ? classifyFailure(text) : ofType;
  }
  if (status === 'True') return isAboutDeletion(type) || isUnderWay(type) ? ofText : undefined;
  // `VolumesDetached=False` names a step that has yet to finish.
  const isStep = isAboutDeletion(type) && /ed$/.test(type);
  return ofText === 'activity' && isStep ? 'wait' : ofText;
}

function isUnderWay(type: string): boolean {
  return /^(Reconciling|Progressing)$/.test(type);
}
