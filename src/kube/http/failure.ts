import { formatDuration, SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import { stringAt } from '../../model/fields.ts';
import type { RawRequest } from '../api.ts';
import type { Settings } from '../config/settings.ts';
import { ConnectionError } from '../errors.ts';
import { DialError } from './connections.ts';
import { TimeoutError } from './exchange.ts';
import type { AttemptFailure } from './retry.ts';

const UNTRUSTED = "its certificate is not signed by the kubeconfig's certificate authority";
const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'connection refused',
  ECONNRESET: 'the connection was reset',
  EPIPE: 'the connection was reset',
  ENOTFOUND: 'no such host',
  EAI_AGAIN: 'the name could not be looked up',
  EHOSTUNREACH: 'no route to the host',
  ENETUNREACH: 'no route to the network',
  ETIMEDOUT: 'timed out',
  CERT_HAS_EXPIRED: 'its certificate has expired',
  CERT_SIGNATURE_FAILURE: UNTRUSTED,
  DEPTH_ZERO_SELF_SIGNED_CERT: UNTRUSTED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
  ERR_SSL_WRONG_VERSION_NUMBER: 'it does not speak TLS',
};

export function connectionError(
  { destination, endpoint }: Settings,
  request: RawRequest,
  cause: unknown,
): ConnectionError {
  const server = destination.server + (endpoint.proxy ? ` through the proxy ${endpoint.proxy.host}` : '');
  const message =
    cause instanceof DialError
      ? `cannot connect to ${server}: ${describe(cause.cause)}`
      : `no answer from ${server} to ${request.method} ${request.path}: ${describe(cause)}`;
  return new ConnectionError(message, { cause });
}

/** A server that has answered before and now refuses is restarting. One that never has is the wrong address. */
export function attemptFailureOf(cause: unknown, hasAnswered: boolean): AttemptFailure | undefined {
  if (cause instanceof TimeoutError) return undefined;
  if (!(cause instanceof DialError)) return { type: 'lost' };
  const code = stringAt(cause.cause, 'code') ?? '';
  const transient =
    ['ECONNRESET', 'EPIPE'].includes(code) || (hasAnswered && ['ECONNREFUSED', 'EAI_AGAIN'].includes(code));
  return transient ? { type: 'unreachable' } : undefined;
}

function describe(cause: unknown): string {
  if (cause instanceof TimeoutError) {
    return `timed out after ${cause.limit < SECOND ? `${cause.limit}ms` : formatDuration(cause.limit)}`;
  }
  const code = stringAt(cause, 'code') ?? '';
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return `its certificate is for another name (${stringAt(cause, 'reason')})`;
  return CAUSES[code] ?? (messageOf(cause) || code);
}
