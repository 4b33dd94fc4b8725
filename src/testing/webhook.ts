import { json } from 'node:stream/consumers';
import type { JsonPatchOperation } from '../kube/api.ts';
import { stringifyExactly } from '../model/exact-json.ts';
import type { KubeObject } from '../model/object.ts';
import { base64 } from '../model/string-data.ts';
import { sendJson, serveOnLoopback } from './loopback.ts';

export interface AdmissionRequest {
  uid: string;
  operation: 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';
  kind: { group: string; version: string; kind: string };
  resource: { group: string; version: string; resource: string };
  subResource?: string;
  namespace?: string;
  /** Absent when a whole collection is deleted; `oldObject` has it. */
  name?: string;
  userInfo: { username: string; groups?: string[] };
  object: KubeObject | null;
  oldObject: KubeObject | null;
  dryRun?: boolean;
}

export type AdmissionAnswer =
  | { allowed: true; patch?: JsonPatchOperation[]; warnings?: string[] }
  /** Without a code, the API server answers 400. */
  | { allowed: false; message: string; code?: number; reason?: string; warnings?: string[] };

export interface Webhook {
  /** For a validating or mutating webhook configuration, with `admissionReviewVersions: ['v1']`. */
  readonly clientConfig: { url: string; caBundle: string };
  /** A configuration that still names it is then a dead webhook. */
  stop(): Promise<void>;
}

/** Serves an admission webhook on loopback. */
export async function startWebhook(
  handler: (request: AdmissionRequest) => AdmissionAnswer | Promise<AdmissionAnswer>,
): Promise<Webhook> {
  const { url, ca, stop } = await serveOnLoopback(async (incoming, outgoing) => {
    const { request, ...type } = (await json(incoming)) as { request: AdmissionRequest };
    sendJson(outgoing, 200, { ...type, response: { uid: request.uid, ...responseOf(await handler(request)) } });
  });
  return { clientConfig: { url, caBundle: base64(ca) }, stop };
}

function responseOf(answer: AdmissionAnswer): object {
  if (!answer.allowed) {
    const { allowed, warnings, ...status } = answer;
    return { allowed, warnings, status };
  }
  const { patch, ...response } = answer;
  return patch?.length ? { ...response, patchType: 'JSONPatch', patch: base64(stringifyExactly(patch)) } : response;
}
