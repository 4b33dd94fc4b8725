// The variable in which the Operator SDK, and many who follow it, tell an operator which namespaces to serve.

import { type Fields, stringAt } from './fields.ts';

const VARIABLE = /^WATCH(ED)?_NAMESPACES?$/;
const NAMES = /^[a-z\d-]{1,63}(, ?[a-z\d-]{1,63})*$/;
/** Some programs take this word for no limit. */
const EVERY = 'all';
const OWN = 'metadata.namespace';

export function isWatchSetting({ name }: Fields): boolean {
  return typeof name === 'string' && VARIABLE.test(name);
}

/** Of an entry of a container's `env`. Undefined: every namespace, or it is not known which. */
export function namespacesIn(setting: Fields, own: string): string[] | undefined {
  if (isOwn(setting)) return [own];
  const value = stringAt(setting, 'value') ?? '';
  return NAMES.test(value) && value !== EVERY ? value.split(/, ?/) : undefined;
}

/** The entry with nothing but what `namespacesIn` reads, if it is such a setting and names any. */
export function plainWatchSetting(setting: Fields): Fields | undefined {
  const { name, value } = setting;
  if (!isWatchSetting(setting) || !namespacesIn(setting, '')) return undefined;
  return isOwn(setting) ? { name, valueFrom: { fieldRef: { fieldPath: OWN } } } : { name, value };
}

function isOwn(setting: Fields): boolean {
  return stringAt(setting, 'valueFrom.fieldRef.fieldPath') === OWN;
}
