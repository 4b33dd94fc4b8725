// The server tells who refused a request only in words, and this is the one place that reads them.

import { builtin } from './builtins.ts';
import { quantityOf } from './quantity.ts';
import type { Resource } from './resource.ts';

export interface FieldConflict {
  /** As the server spells it, without the leading dot. */
  path: string;
  manager: string;
}

/** One resource of a quota that a request would exceed. */
export type QuotaExcess = Record<'requested' | 'used' | 'limited', number>;

/** Who said no. The status code does not tell: a webhook may answer with any, and a policy's default is 422. */
export type Rejection = { message: string } & (
  | { origin: 'ownership'; conflicts: FieldConflict[] }
  | { origin: (typeof ADMITTERS)[number][0]; name: string }
  /** `server`: it is in trouble, and has said nothing about the object. */
  | { origin: (typeof WORDINGS)[number][0] | 'name-taken' | 'not-found' | 'validation' | 'server' }
);

/** The rest of a Status. A log line or a condition has only the message. */
interface StatusFields {
  status?: number;
  reason?: string;
  details?: { causes?: { reason?: string; message?: string; field?: string }[] };
}

/** A MutatingAdmissionPolicy that fails does not name its kind. */
const MUTATING_POLICY = /\bpolicy \\*["']([^"'\\]*)\\*["'](?: with binding '[^']*')? denied request/;

/** Where another program has quoted the message, its quotes are escaped. */
const ADMITTERS = [
  ['webhook', /admission webhook \\*"([^"\\]*)\\*" denied/],
  ['unreachable-webhook', /failed calling webhook \\*"([^"\\]*)/],
  ['no-dry-run', /admission webhook \\*"([^"\\]*)\\*" does not support dry run/],
  ['policy', /ValidatingAdmissionPolicy '([^']*)'/],
  ['policy', MUTATING_POLICY],
] as const;

const WORDINGS = [
  ['conversion', /conversion webhook|convert CR (from|to) an invalid group\/version/],
  // The manifest does not fit the schema, so it was never merged.
  ['malformed', /failed to (create typed patch|convert new) object|error decoding (YAML|patch)|strict decoding error/],
  // Nor does the stored object.
  ['unmergeable', /failed to create (typed live object|manager)/],
  ['namespace-terminating', /unable to create new content in namespace .* because it is being terminated/],
  ['definition-terminating', /not allowed while custom resource definition is terminating/],
  ['rights', /is forbidden: User ".*" cannot |attempting to grant RBAC permissions not currently held/],
  // A CRD would lose a version in which objects may be stored.
  ['stored-version', /status\.storedVersions\[\d+\]: Invalid value/],
  // A quota, port or address is used up, perhaps by the very object in question.
  ['capacity', /exceeded quota|status unknown for quota|is already allocated/],
] as const;

export function rejectionOf(message: string, { status = 500, reason, details }: StatusFields = {}): Rejection {
  // An admitter's own words follow its name, and may quote any other error.
  const [first] = ADMITTERS.flatMap(([origin, pattern]) => {
    const match = pattern.exec(message);
    return match ? { origin, name: match[1] ?? '', index: match.index } : [];
  }).sort((a, b) => a.index - b.index);
  if (first) return { origin: first.origin, name: first.name, message };
  const conflicts = (details?.causes ?? [])
    .filter((cause) => cause.reason === 'FieldManagerConflict')
    .map(({ field = '', message: text = '' }) => ({
      path: field.replace(/^\./, ''),
      manager: /conflict with "((?:[^"\\]|\\.)*)"/.exec(text)?.[1] ?? '',
    }));
  if (conflicts.length > 0) return { origin: 'ownership', conflicts, message };
  const worded = WORDINGS.find(([, pattern]) => pattern.test(message));
  if (worded) return { origin: worded[0], message };
  if (reason === 'AlreadyExists') return { origin: 'name-taken', message };
  if (status === 404) return { origin: 'not-found', message };
  return { origin: status >= 500 || status === 429 || status === 401 ? 'server' : 'validation', message };
}

/** The kind of the policy that a rejection names. */
export function policyKindIn({ message, name }: { message: string; name: string }): Resource {
  const isMutating = MUTATING_POLICY.exec(message)?.[1] === name;
  return isMutating ? builtin.mutatingPolicy : builtin.admissionPolicy;
}

/** Whether the object's content was judged, so that other content might pass. */
export function judgesContent({ origin }: Rejection): boolean {
  return origin === 'validation' || origin === 'webhook' || origin === 'policy';
}

export function isBudgetRefusal(message: string): boolean {
  return /would violate the pod's disruption budget|more than one PodDisruptionBudget/.test(message);
}

/** None, unless it is a quota that refused. */
export function quotaExcessesOf(message: string): QuotaExcess[] {
  const match = /exceeded quota: \S+ requested: (\S+), used: (\S+), limited: (\S+)/.exec(message);
  if (!match || rejectionOf(message).origin !== 'capacity') return [];
  const [requested = [], used = [], limited = []] = match.slice(1).map((list) => list.split(','));
  const amountOf = (entry = ''): number => quantityOf(entry.split('=')[1]);
  return requested.map((entry, index) => ({
    requested: amountOf(entry),
    used: amountOf(used[index]),
    limited: amountOf(limited[index]),
  }));
}

export function isConversionFailure(message: string): boolean {
  return rejectionOf(message).origin === 'conversion';
}
