// Keys and values in free text: `key=value`, `"key":"value"`, `{Key:value}` and `key: value`.

export const REDACTED = '[redacted]';

const PASSWORD = 'pass(?:word|wd|phrase|code)?|pwd?|authorization';
export const CREDENTIAL = `(?:${PASSWORD}|pin|psk|jwt|otp|secret|token|credential|cred|key|auth|cookie|signature|sig|salt|dsn|connection.?string|(?:secret|session).?id)s?\\d?`;
const CREDENTIAL_KEY = new RegExp(`${CREDENTIAL}$`, 'i');
/** A key such as `SECRET_KEY_BASE` or `passwordHash` names one too, unless it ends in `DESCRIBES`. */
const CREDENTIAL_WORD = /passw(or)?d|secret|token|credential|(api|access|private).?key/i;
const DESCRIBES =
  /(name|namespace|kind|type|ref|reference|selector|store|provider|class|request|review|file|path|dir|mode|policy|length|seconds|ttl|enabled|id|arn|url|error|exception|failed|found|missing|expired|invalid)s?$/i;
/** These may hold spaces. */
const PASSWORD_KEY = new RegExp(`(${PASSWORD})$`, 'i');
/** The keys, by their ending, whose values explain a failure. Those of labels, which have a slash, are among them. */
const HARMLESS_KEY =
  /(name|namespace|kind|group|version|resource|type|code|status|state|phase|reason|message|msg|error|err|exception|cause|detail|description|desc|id|arn|host|addr|address|port|region|zone|bucket|user|database|field|op|operation|action|method|verb|level|time|timeout|timestamp|controller|logger|app|image|finalizer|count|size|object|pod|node|cluster|volume|service|policy|effect|operator|rule|target|drop|add|dry-?run|cascade)s?$|\//i;

const AWS_ID =
  '(i|vol|snap|ami|sg|subnet|vpc|vpce|eni|igw|nat|rtb|acl|eipalloc|eipassoc|tgw|tgw-attach|pcx|pl|lt|fs|fsap)-[0-9a-f]{8}([0-9a-f]{9})?';
/** ARNs, Azure and Google resource paths, and the IDs of EC2. */
export const CLOUD_RESOURCE = new RegExp(`^((arn:|/subscriptions/|projects/[^/]+/)[\\w:/.@+*()-]+|${AWS_ID})$`);

/** After a colon a key needs `=`, or the parts of an ARN or of an account's name would be keys. */
const KEY =
  /(?<![\w./-]|no such )(?:(?<!:)|(?=[\w./-]{1,80}=))([\w./-]{1,80})(\\*["']\]?)?([ \t]{0,20}(?:[=-]>|[:=])[ \t]*)(?![:=]|\/\/)/g;
const SETTING = /^(true|false|yes|no|none|null|<?nil>?|unknown|\[redacted\]|\(hidden\))(?![^\s,;:.)\]}"'`\\]|\.\w)/i;
const AMOUNT = /^\d{1,5}(\.\d+)?[a-zA-Z%]{0,2}(?![^\s,;:.)\]}"'`\\])/;
/** How the next link of a chain of errors starts, as in `cannot get the token: connection refused`. */
const ERROR_WORD =
  /^(a|an|the|no|not|none|is|has|was|too|must|can|cannot|can't|could|couldn't|does|failed|failure|unable|error|invalid|unsupported|duplicate|required|missing|empty|expired|unexpected|unknown|unauthorized|forbidden|denied|access|permission|internal|bad|context|connection|timeout|timed|dial|open|read|get|post|put|delete|rpc|operation|request|status|admission|secrets?|EOF|i\/o|[45]\d\d(?= ))(?=[:,.]?($|\s))/i;
const ERROR_NAME = /^[a-z]+(\d{0,3}: | \\*")/i;
const ABOUT_AN_OBJECT = /^(\S+ ){1,2}(was |is )?(not found|does not exist|forbidden)/;
const NAMESPACED_NAME = /^[a-z\d-]+\/[a-z\d.-]+$/;
const FAR_ENOUGH = 300;

export function isCredentialKey(key: string): boolean {
  return CREDENTIAL_KEY.test(key) || (CREDENTIAL_WORD.test(key.slice(key.lastIndexOf('/') + 1)) && !describes(key));
}

/** Whether the key says where a credential is, or what it is like. */
export function describes(key: string): boolean {
  return DESCRIBES.test(key);
}

/** Masks the values of keys that name a credential and, with `every`, of all keys that are not known to be harmless. */
export function maskPairs(text: string, every: boolean): string {
  const hasMap = text.includes('map[');
  let masked = '';
  let done = 0;
  for (const { 0: lead, 1: key = '', 2: quote, 3: separator = '', index } of text.matchAll(KEY)) {
    // A masked value may have swallowed the next key, whose own value goes on: `Server=db;Pwd=two words`.
    if (index < done && (index < done - FAR_ENOUGH || !isCredentialKey(key))) continue;
    const start = index + lead.length;
    const value = text.slice(start, start + FAR_ENOUGH);
    if (SETTING.test(value.replace(/^\\*["']/, '')) || /^\\*["']?[a-z\d+]+:\/\//i.test(value)) continue;
    const isGo = separator === ':' && (hasMap || /^[A-Z]/.test(key) || /^\\*"/.test(value));
    // `Invalid value: "v1": must be served` is prose.
    const isJson = quote !== undefined && !(separator === ': ' && /^[a-z]/i.test(value));
    const isData = isGo || isJson || separator === '=';
    const isProse = !isData && /(:|->)\s+$/.test(separator);
    const hides = isCredentialKey(key)
      ? !(isProse ? continuesError(key, value) : /s$/.test(key) && AMOUNT.test(value))
      : every && isData && !HARMLESS_KEY.test(key) && !AMOUNT.test(value) && !/^(\[?[\w.&]*\{|map\[)/.test(value);
    const [from, to] = hides ? spanOfValue(text, start, bareValue(key, separator, isJson)) : [0, 0];
    if (to <= Math.max(from, done) || namesResource(key, text.slice(from, to))) continue;
    if (from >= done) masked += text.slice(done, from) + REDACTED;
    done = to;
  }
  return masked + text.slice(done);
}

/** What a cleanup waits for is what its reader needs most. */
function namesResource(key: string, value: string): boolean {
  if (PASSWORD_KEY.test(key)) return false;
  return CLOUD_RESOURCE.test(value) || (/^(secret|key)$/i.test(key) && NAMESPACED_NAME.test(value));
}

function continuesError(key: string, value: string): boolean {
  if (ERROR_WORD.test(value) || ABOUT_AN_OBJECT.test(value)) return true;
  return !PASSWORD_KEY.test(key) && ERROR_NAME.test(value);
}

const QUOTED = /(\\*["'`])(.*?)(?:(?<!\\)\1|$)/sy;
const YAML_BLOCK = /[|>][+-]?(?:\n[ \t]+.*|\\n .*)+/y;
const BRACKET = /[\w.&]{0,40}[[{]/y;
const NUMBER_OR_WORD = /[\d.]+(?=[,}])|\S*/y;
const WORD = /\S*/y;
const WORDS_OF_CLAUSE = /\S*(?:(?<![,;:.)\]}"']) (?![\w.-]+[:=]\S)\S+){0,12}/y;
const WORDS_OF_SETTING = /[^\s;]+(?: [^\s;=]+){1,12}(?=;)|\S*/y;

/** A value without quotes runs to the next space, whatever signs are in it. A password may run further. */
function bareValue(key: string, separator: string, isJson: boolean): RegExp {
  if (isJson) return NUMBER_OR_WORD;
  if (!PASSWORD_KEY.test(key)) return WORD;
  return separator.includes(':') ? WORDS_OF_CLAUSE : WORDS_OF_SETTING;
}

function spanOfValue(text: string, start: number, bare: RegExp): [from: number, to: number] {
  const at = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = start;
    return pattern.exec(text);
  };
  const [, quote, content = ''] = at(QUOTED) ?? [];
  if (quote) return [start + quote.length, start + quote.length + content.length];
  if (at(BRACKET)) return [start, endOfBrackets(text, start)];
  const [words = ''] = at(YAML_BLOCK) ?? at(bare) ?? [];
  return [start, start + words.length - punctuationAfter(words).length];
}

/** What closes the sentence, the quotation or the brackets around a word. */
export function punctuationAfter(word: string): string {
  return /(?<!\[redacted)[\\"'`)\]}>,;:.]*$/.exec(word.slice(-17))?.[0] ?? '';
}

function endOfBrackets(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const character = text.charAt(at);
    if ('[{'.includes(character)) depth++;
    else if (']}'.includes(character) ? --depth < 0 : depth === 0 && /[\s,]/.test(character)) return at;
  }
  return text.length;
}
