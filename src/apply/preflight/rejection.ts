import type { ApiError } from '../../kube/errors.ts';

export interface Conflict {
  /** As the server spells it, without the leading dot. */
  path: string;
  manager: string;
}

type Objection =
  /** The manifest does not fit the schema, so it was never merged. */
  | 'malformed'
  | 'validation'
  | 'rights'
  /** A quota, port or address that is used up, perhaps by the very object in question. */
  | 'capacity'
  | 'namespace-terminating'
  | 'definition-terminating'
  | 'not-found'
  | 'name-taken'
  | 'conversion'
  /** The server is in trouble, and has said nothing about the object. */
  | 'server';

/** Who said no. The status code does not tell: a webhook may answer with any, and a policy's default is 422. */
export type Rejection = { message: string } & (
  | { origin: 'ownership'; conflicts: Conflict[] }
  | { origin: 'webhook' | 'policy' | 'unreachable-webhook'; name: string }
  | { origin: Objection }
);

const ADMITTERS = [
  ['webhook', /^admission webhook "([^"]*)" denied the request/],
  ['unreachable-webhook', /failed calling webhook "([^"]*)"/],
  ['unreachable-webhook', /^admission webhook "([^"]*)" does not support dry run/],
  ['policy', /ValidatingAdmissionPolicy '([^']*)'/],
] as const;

const WORDINGS = [
  ['conversion', /conversion webhook for /],
  ['malformed', /failed to (create typed patch|convert new) object|error decoding (YAML|patch)|strict decoding error/],
  ['namespace-terminating', /unable to create new content in namespace .* because it is being terminated/],
  ['definition-terminating', /not allowed while custom resource definition is terminating/],
  ['rights', /is forbidden: User ".*" cannot |attempting to grant RBAC permissions not currently held/],
  ['capacity', /exceeded quota|status unknown for quota|is already allocated/],
] as const;

export function rejectionOf({ status, reason, verbatim: message, details }: ApiError): Rejection {
  for (const [origin, pattern] of ADMITTERS) {
    const name = pattern.exec(message)?.[1];
    if (name !== undefined) return { origin, name, message };
  }
  const conflicts = (details.causes ?? [])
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

/** Whether the object's content was judged, so that other content might pass. */
export function isVerdict({ origin }: Rejection): boolean {
  return origin === 'validation' || origin === 'webhook' || origin === 'policy';
}
