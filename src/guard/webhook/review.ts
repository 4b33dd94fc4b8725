// The AdmissionReview protocol, as far as a webhook for deletes needs it.

import { PROBE_GRACE_SECONDS } from '../../model/conventions.ts';
import { parseJson } from '../../model/exact-json.ts';
import { type Fields, isRecord, stringAt, valueAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { printable } from '../../model/printable.ts';
import type { Propagation } from '../../model/step.ts';

export interface DeleteAttempt {
  /** As the server holds it, Secret values included. */
  object: KubeObject;
  user: string;
  /** Left out: as the object's finalizers say. */
  propagation?: Propagation;
  dryRun: boolean;
  /** One of unmoor's own dry runs, which ask what the rest of admission says. */
  isProbe: boolean;
}

export type Review =
  | { type: 'malformed'; problem: string }
  | { type: 'deletion'; uid: string; deletion: DeleteAttempt }
  /** Any other operation, which a widened configuration may send. */
  | { type: 'other'; uid: string };

export interface AdmissionResult {
  decision: 'allowed' | 'warned' | 'denied' | 'overridden' | 'unchecked';
  /** Sentences for whoever asked for the deletion. */
  messages: string[];
  /** For a denial: sent beside it, for a client that prints warnings and hides errors. */
  warnings?: string[];
}

export const ALLOWED: AdmissionResult = { decision: 'allowed', messages: [] };
export const UNCHECKED: AdmissionResult = { decision: 'unchecked', messages: [] };

export function parseReview(text: string): Review {
  const review = parseJson(text);
  if (review === undefined) return { type: 'malformed', problem: 'the body is not JSON' };
  const request = valueAt(review, 'request');
  const uid = stringAt(request, 'uid');
  if (!uid || !isRecord(request)) return { type: 'malformed', problem: 'expected an AdmissionReview with request.uid' };
  if (request.operation !== 'DELETE' || request.subResource) return { type: 'other', uid };
  // `request.name` is absent when a collection is deleted, so the object names itself.
  const object = request.oldObject;
  if (!['apiVersion', 'kind', 'metadata.name', 'metadata.uid'].every((path) => stringAt(object, path)))
    return { type: 'malformed', problem: 'request.oldObject is not a stored object' };
  const user = stringAt(request, 'userInfo.username') ?? '';
  const propagation =
    valueAt(request, 'options.orphanDependents') === true
      ? 'Orphan'
      : (stringAt(request, 'options.propagationPolicy') as Propagation | undefined);
  const dryRun = request.dryRun === true;
  const isProbe = dryRun && valueAt(request, 'options.gracePeriodSeconds') === PROBE_GRACE_SECONDS;
  return { type: 'deletion', uid, deletion: { object: object as KubeObject, user, propagation, dryRun, isProbe } };
}

export function responseTo(uid: string, { decision, messages, warnings = [] }: AdmissionResult): Fields {
  const allowed = decision !== 'denied';
  const lines = (allowed ? messages : warnings).map((line) => `unmoor: ${printable(line)}`);
  // With a 409 or a 422, `kubectl apply --force` would answer the refusal with a delete.
  const status = { code: 403, reason: 'Forbidden', message: messages.map(printable).join(' ') };
  const response = { uid, allowed, ...(!allowed && { status }), ...(lines.length > 0 && { warnings: lines }) };
  return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response };
}
