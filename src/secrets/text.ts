// Other programs' words: logs, conditions, Events and errors. A diagnosis needs their prose, so they cannot be cut down
// to a list of fields. What is data in them, such as a URL's path or the value of a key, stays only if it is harmless.
import { CREDENTIAL, maskPairs, punctuationAfter, REDACTED } from './pairs.ts';

/** Makes text safe to print, log or store. Doing it twice changes nothing. */
export function scrub(text: string): string {
  const denial = DENIAL.exec(text);
  const isAboutSecret = denial && /(?<![\w.-])secrets?(?![\w.-])/i.test(text.slice(0, denial.index));
  return maskData(isAboutSecret ? withholdDenial(text) : text);
}

/** `scrub`, for a caller that has itself hidden the values of the Secret in question. */
export function maskData(text: string): string {
  return maskPairs(maskShapes(text), true);
}

/** Masks only what bears a mark of being a credential. For a value that someone has asked to see. */
export function maskCredentials(text: string): string {
  return /^[\w./-]{0,15}$/.test(text) ? text : maskPairs(maskShapes(text), false);
}

/** Up to where the words of a webhook or policy begin. unmoor's own quote no value. */
const DENIAL =
  /(?:admission webhook \\*"(?![^"]*\.unmoor\.dev\\*")[^"]*" denied the request|ValidatingAdmissionPolicy '(?!unmoor-protect')[^']*'(?: with binding '[^']*')?(?: denied request)?|\bpolicy (?:'[^']*' with binding '[^']*'|\\*"[^"]*") denied request): /;

export const WITHHELD = '(withheld, because it may quote a Secret)';

/** Admission sees a Secret whole, and may quote any part of it in any form. Only the name of who refused is safe. */
export function withholdDenial(text: string): string {
  const denial = DENIAL.exec(text);
  if (!denial) return text;
  const about = /(\S+) "[^"]*" is forbidden: $/.exec(text.slice(Math.max(0, denial.index - 600), denial.index))?.[1];
  const end = denial.index + denial[0].length;
  return text.slice(0, end) + (about && about !== 'secrets' ? withholdAfter(text.slice(end)) : WITHHELD);
}

/** One message may list several refusals. */
function withholdAfter(rest: string): string {
  const denial = DENIAL.exec(rest);
  return denial ? rest.slice(0, denial.index + denial[0].length) + WITHHELD : rest;
}

const SCHEME = String.raw`[a-z][a-z\d+.-]{0,30}:(?:\\?/){2}`;
/** A password may hold any sign, even a space, so the last `@` counts. */
const URL = new RegExp(
  String.raw`\b(${SCHEME})((?:[^\s:/]{0,64}:[^\s\d/][^\s/]{0,64}(?: [^\s/@]{1,64}){1,4}@|\S{0,500}@)?[^\s"<>]*)`,
  'gi',
);
const HOST = /^(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?(?=$|[/?#;,\\])/i;
const HOST_AND_PATH = /^[\w-]+(\.[\w.-]+(:\d+)?|:\d+)[/?#]/;

/** The scheme and host of a value that is one URL. */
export function originOf(value: string): string | undefined {
  const [, scheme, rest] = new RegExp(`^(${SCHEME})(.+)$`, 'is').exec(value) ?? [];
  const host = rest && hostIn(rest);
  return host ? scheme + host : undefined;
}

function hostIn(rest: string): string | undefined {
  const parts = rest.split('@');
  return HOST.exec(parts.at(parts.findIndex((part) => HOST_AND_PATH.test(part))) ?? '')?.[0];
}

function shortenUrl(url: string, scheme: string, rest: string): string {
  // With no host it is a path or a provider's ID, as in a stack trace or `aws:///zone/instance`.
  if (/^(\/[^?@]*)?$/.test(rest) || rest.startsWith(REDACTED)) return url;
  const tail = punctuationAfter(rest).replace(/^\]/, rest.startsWith('[') ? '' : ']');
  return scheme + (hostIn(rest.slice(0, rest.length - tail.length)) ?? REDACTED) + tail;
}

/** The name of an object may look like anything, and a diagnosis reads it from these words. */
const NOT_A_NAME = String.raw`(?!\S* (?:was |is )?(?:not found|does not exist|forbidden))`;
const VALUE = String.raw`(?:\\*"[^"]*"|'[^']*'|\S*[^\s"'\\,;:.)\]])`;
const UNMASKED = String.raw`(?!\\*["']?(?:\[redacted\]|\(hidden\)))`;

/** Each has one group, for what comes before the secret. */
const SHAPES = [
  /()-----BEGIN [A-Z ]+-----.*?(?:-----END [A-Z ]+-----|$)/gs,
  /()\beyJ[\w-]{8,}(?:\.[\w-]+){0,4}/g,
  /()\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[_-](?:live|test|proj|ant)[_-]|whsec_|hv[sb]\.|ya29\.)[\w-]{6,}/g,
  /(\b(?:[Bb]earer|BEARER) )(?!tokens?\b|auth|realm=|error=)[\w.~+/=-]+/g,
  /(\b(?:Basic|Negotiate|NTLM) )(?![A-Z]?[a-z]+\b)[\w+/=-]{4,}/g,
  /()\$(?:2[aby]|apr1|argon2\w*|[156])\$[\w./$=,+]{16,}/g,
  // A URL that is encoded, or has lost its scheme.
  /(\b[a-z]{2,30}%3A%2F%2F)[\w%.~+-]+/gi,
  /(\/[\w.-]{0,80}\?)(?=[\w.-]{1,80}=)[^\s"]*[^\s"'\\,;:.)]/g,
  // Go's parsers quote what they cannot read: a password that holds a slash, or the bytes around a fault.
  /(\binvalid port \\*":)[^"\\]+/g,
  /(\.\.\.\|).{1,200}?(?=\|\.\.\.)/gs,
  new RegExp(String.raw`(\bIDENTIFIED (?:WITH \w+ )?BY )${UNMASKED}${VALUE}`, 'g'),
  new RegExp(
    String.raw`(\b(?:(?:mysql\w*|mariadb|mongo\w*|sshpass|login)(?: \S+){0,8}? -p ?|redis-cli(?: \S+){0,8}? -a |ipmitool(?: \S+){0,8}? -P ?|(?:change_password|add_user) \S+ |mc alias set(?: \S+){3} ))${UNMASKED}${VALUE}`,
    'g',
  ),
  // An environment variable, as YAML or Go prints it.
  /(\{[A-Z][A-Z\d_]{1,80} )\S+(?= nil\})/g,
  new RegExp(String.raw`(\bname: \S{1,80}[,\s]+value: )${UNMASKED}${VALUE}`, 'g'),
  // A connection string with no scheme, as in `user:password@tcp(host)`.
  /((?:^|[\s"'=(])(?<!User \\*")(?!arn:|serviceAccount:))[\w.-]{1,64}:(?!\/\/|\\*["'])\S{1,200}(?=@(?!sha\d+:)[\w([])/g,
  // Oracle's `user/password@host`. An image, a revision and a module have a digest or a version after the `@`.
  /((?:^|[\s"'=])\w{1,64}\/)(?!\[redacted)[^\s/@]{1,200}(?=@(?!sha\d+:|v\d)\w)/g,
  /(\bAUTH )(?!failed|\[redacted)(?:\w{1,64} )?[^\s:]+(?=:)/g,
  /( (?:-u|--user)[ =])[^\s:]+:\S+/g,
  new RegExp(String.raw`((?:^|[\s"'[])--?[\w.-]{0,40}${CREDENTIAL}(?:\\*",\s?| +))(?!-)${UNMASKED}${VALUE}`, 'gi'),
  new RegExp(String.raw`(<(?:\w{0,40}${CREDENTIAL})>)[^<]+(?=</)`, 'gi'),
  new RegExp(String.raw`((?:${CREDENTIAL}|\.value)\]?: \w+ value: )${UNMASKED}${VALUE}`, 'gi'),
  new RegExp(
    String.raw`(\b(?:password|passphrase|token|credentials?|client secret|(?:api|secret|access|license) ?key)(?: is| was| provided:)? )${NOT_A_NAME}${UNMASKED}(?=\\*["']|[a-z]{0,40}[\d!#$%&*+@^~])(?![\d.]{1,3}\b|\S{0,64}:\/\/)${VALUE}`,
    'gi',
  ),
];
const LONG_RUN = /(?<![\w+/-])(?<!sha\d+:)[\w+/-]{16,}(?![\w+/-])={0,2}/g;
const IS_A_NAME = new RegExp(NOT_A_NAME.replace('(?!', '^(?:'));
/** Kubebuilder runs a whole kind together in a webhook's name, digits and all. */
const IN_WEBHOOK_NAME = /(?:admission|calling) webhook \\*"[a-z\d.-]*$/;

function maskShapes(text: string): string {
  const masked = SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${REDACTED}`), text.replace(URL, shortenUrl));
  return masked.replace(LONG_RUN, (run, at: number) => {
    const [before, after] = [masked.slice(Math.max(0, at - 300), at), masked.slice(at + run.length).slice(0, 300)];
    const isName = run === run.toLowerCase() && (IS_A_NAME.test(after) || IN_WEBHOOK_NAME.test(before));
    return !isName && isGenerated(run) ? REDACTED : run;
  });
}

/** Whether a run of letters, digits and dashes looks like a key, and unlike a name, a UUID, a cloud's ID or a path. */
function isGenerated(run: string): boolean {
  return run.split(/[^a-z\d]/i).some((part) => {
    if (part.length < 10) return false;
    if (!/[a-z]/.test(part) || !/[A-Z]/.test(part))
      return !run.includes('/') && part.length >= 20 && /\d/.test(part) && /[a-z]/i.test(part);
    const inWords = part.match(/[A-Z]?[a-z]{3,}/g)?.join('').length ?? 0;
    const turns = part.match(/[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[a-zA-Z])/g)?.length ?? 0;
    return turns >= 3 && (inWords < part.length / 2 || turns > part.length / 3);
  });
}
