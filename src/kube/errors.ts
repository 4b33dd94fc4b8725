import { UnmoorError } from '../model/errors.ts';
import { scrub } from '../secrets/text.ts';

export interface StatusDetails {
  name?: string;
  group?: string;
  kind?: string;
  causes?: { reason?: string; message?: string; field?: string }[];
}

/** The server answered, and refused. Its message and details are safe to print. */
export class ApiError extends UnmoorError {
  readonly status: number;
  /** `NotFound`, `Conflict`, `Invalid`… Empty when the server gave none. */
  readonly reason: string;
  readonly details: StatusDetails;

  readonly #verbatim: string;

  constructor(status: number, reason: string, message: string, details: StatusDetails = {}, verbatim = message) {
    super('api', scrub(message));
    this.status = status;
    this.reason = reason;
    this.details = withCauses(details, scrub);
    this.#verbatim = verbatim;
  }

  /** The server's own words, to analyse and compare. They may quote a credential, or a Secret as it is stored. */
  get verbatim(): string {
    return this.#verbatim;
  }
}

export function withCauses(details: StatusDetails, change: (message: string) => string): StatusDetails {
  if (!Array.isArray(details.causes)) return details;
  const causes = details.causes.map((cause) =>
    typeof cause?.message === 'string' ? { ...cause, message: change(cause.message) } : cause,
  );
  return { ...details, causes };
}

/** No answer came. A write may or may not have happened. */
export class ConnectionError extends UnmoorError {
  constructor(message: string, options?: ErrorOptions) {
    super('connection', message, options);
  }
}

/** A credential plugin gave nothing to log in with, so nothing was sent. */
export class CredentialError extends UnmoorError {
  constructor(message: string) {
    super('credential', message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** A failure that says nothing about the request, and that time may cure. */
export function isTransient(error: unknown): error is ApiError | ConnectionError {
  // etcd's own trouble arrives as a 500, as does a dead webhook, which time rarely cures.
  const isStorage = hasStatus(error, 500) && /^(etcdserver:|rpc error:)/.test(error.message);
  return error instanceof ConnectionError || hasStatus(error, 429, 502, 503, 504) || isStorage;
}

/** The server's considered answer to this request. */
export function isRefusal(error: unknown): error is ApiError {
  return !isTransient(error) && error instanceof ApiError;
}

export function isNameTaken(error: unknown): boolean {
  return hasStatus(error, 409) && error.reason === 'AlreadyExists';
}

/** For `catch`: a failure with this status, or of this sort, gives undefined. Any other is thrown on. */
export function tolerating(expected: number | ((error: unknown) => boolean)): (error: unknown) => undefined {
  return (error) => {
    if (!(typeof expected === 'number' ? hasStatus(error, expected) : expected(error))) throw error;
  };
}
