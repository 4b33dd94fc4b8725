// Which fields name a resource outside the cluster, so that someone can find it after its object has gone.
import { CLOUD_RESOURCE } from './pairs.ts';
import { maskCredentials, originOf } from './text.ts';

const URL_KEY = /((^|[-_/.])url|[a-z](URL|Url)|selfLink)s?$/;
const ID_KEY = /((^|[-_/.])(id|arn)|[a-z](ID|Id|ARN|Arn)|[eE]xternal-?[nN]ame|[hH]andle|dnsName|hostname)s?$/;
/** Some IDs are half of a login, or all of it: `secretID`, `auth.id`. */
const OF_A_LOGIN = /secret|token|key|pass|session|auth|cred|licen[cs]e|env\b|data\b/i;

/** The part of a field's value that may be shown as an identifier. `path` may be the key of an annotation. */
export function identifierIn(path: string, value: string): string | undefined {
  if (CLOUD_RESOURCE.test(value)) return value;
  if (URL_KEY.test(path)) return originOf(value);
  if (!ID_KEY.test(path) || OF_A_LOGIN.test(path)) return undefined;
  return /^[\w.#/-]{1,256}$/.test(value) ? value : originOf(value);
}

/** The same for a field that a rule needs. An image, a label's value or `gce://project/zone/name` stays whole. */
export function neededValue(value: string): string {
  return /^(?!https?:)[\w.:#/-]*(@sha\d+:\w+)?$/.test(value) ? value : maskCredentials(value);
}
