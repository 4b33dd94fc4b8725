// The entries of audit logs, as the API server and GKE write them.
import { type Address, type RequestRecord, requestsInGuardRecord } from '../model/deletion.ts';
import { SECOND } from '../model/duration.ts';
import { type Fields, isRecord, numberAt, recordsAt, stringAt, stringsAt, valueAt } from '../model/fields.ts';

const LONGEST_MARK = 253;

/** What both formats say of a request that succeeded. */
interface Call extends Pick<RequestRecord, 'at' | 'user' | 'impersonated' | 'userAgent'> {
  verb: string;
  address: Address;
  subresource?: string;
  /** Undefined: the format drops it. */
  query?: URLSearchParams;
  /** Whether it is known to have been no dry run, if nothing says that it was one. */
  showsOptions: boolean;
  hasCreated: boolean;
  request: unknown;
  response: unknown;
}

/** The requests that an entry tells of. Undefined when it is in no known format. */
export function requestsIn(entry: unknown): RequestRecord[] | undefined {
  if (!isRecord(entry)) return undefined;
  if (entry.kind === 'EventList') return recordsAt(entry, 'items').flatMap((item) => requestsIn(item) ?? []);
  if (isRecord(entry.deletion)) return requestsInGuardRecord(entry.deletion);
  if (isRecord(entry.protoPayload)) return recordsOf(fromGke(entry, entry.protoPayload));
  return typeof entry.verb === 'string' && isRecord(entry.user) ? recordsOf(fromUpstream(entry)) : undefined;
}

/** GKE keeps the logs of all a project's clusters together. */
export function clusterOf(entry: unknown): string | undefined {
  return stringAt(entry, 'resource.labels.cluster_name');
}

function fromUpstream(event: Fields): Call | undefined {
  // Some log stores export every value as text.
  const code = Number(valueAt(event, 'responseStatus.code')) || 0;
  const [group = '', plural, namespace, name, uid, subresource] = [
    'apiGroup',
    'resource',
    'namespace',
    'name',
    'uid',
    'subresource',
  ].map((key) => stringAt(event.objectRef, key));
  if (event.stage !== 'ResponseComplete' || code < 200 || code >= 300 || !plural) return undefined;
  const query = new URLSearchParams(stringAt(event, 'requestURI')?.split('?')[1]);
  if (query.get('dryRun')) return undefined;
  return {
    verb: String(event.verb),
    at: Date.parse(stringAt(event, 'requestReceivedTimestamp') ?? stringAt(event, 'stageTimestamp') ?? ''),
    user: stringAt(event, 'user.username') ?? 'an unnamed user',
    impersonated: stringAt(event, 'impersonatedUser.username'),
    userAgent: stringAt(event, 'userAgent'),
    address: { group, plural, namespace, name, uid },
    subresource,
    query,
    // kubectl asks for a dry run in the body, which the level Metadata leaves out.
    showsOptions: event.level === 'Request' || event.level === 'RequestResponse',
    hasCreated: code === 201,
    request: event.requestObject,
    // At any level, `responseStatus` repeats an answer that is a Status.
    response: event.responseObject ?? event.responseStatus,
  };
}

function fromGke(entry: Fields, payload: Fields): Call | undefined {
  const method = stringAt(payload, 'methodName') ?? '';
  const [group = '', version = '', ...path] = stringAt(payload, 'resourceName')?.split('/') ?? [];
  // The code is gRPC's, and left out when it is 0.
  const hasFailed = ![0, 200, 201].includes(Number(valueAt(payload, 'status.code') ?? 0));
  const isUnfinished = valueAt(entry, 'operation.first') === true && valueAt(entry, 'operation.last') !== true;
  const isDryRun = isRecord(entry.labels) && 'command.gke.io/dryRun' in entry.labels;
  if (hasFailed || isUnfinished || isDryRun || !/^v\d/.test(version)) return undefined;
  const isInNamespace = path[0] === 'namespaces' && path.length > 2 && !/^(status|finalize)$/.test(path[2] ?? '');
  const [plural, name, subresource] = isInNamespace ? path.slice(2) : path;
  if (!plural) return undefined;
  const verb = method.slice(method.lastIndexOf('.') + 1);
  return {
    verb,
    at: Date.parse(stringAt(entry, 'timestamp') ?? ''),
    user: stringAt(payload, 'authenticationInfo.principalEmail') ?? 'an unnamed user',
    impersonated: stringAt(payload, 'authenticationInfo.authoritySelector'),
    userAgent: stringAt(payload, 'requestMetadata.callerSuppliedUserAgent'),
    address: { group: group === 'core' ? '' : group, plural, namespace: isInNamespace ? path[1] : undefined, name },
    subresource,
    showsOptions: payload.request !== undefined,
    hasCreated: verb === 'create',
    request: payload.request,
    response: payload.response,
  };
}

function recordsOf(call: Call | undefined): RequestRecord[] {
  if (!call || Number.isNaN(call.at)) return [];
  const { at, user, impersonated, userAgent, request, response, address } = call;
  if (['dryRun', 'deleteOptions.dryRun'].some((path) => stringsAt(request, path).length > 0)) return [];
  const verb = verbOf(call);
  const isRemoval = verb === 'delete' || verb === 'evict';
  // A request for a Namespace is logged as being in it.
  const namespace = address.group === '' && address.plural === 'namespaces' ? undefined : address.namespace;
  const doubt = isRemoval && !call.showsOptions ? 'dry-run' : undefined;
  const isEdit = ['update', 'patch'].includes(call.verb) && (call.subresource ?? 'scale') === 'scale';
  const record = {
    verb,
    at,
    user,
    impersonated,
    userAgent,
    object: { ...address, namespace },
    doubt,
    ...(isEdit && { isEdit }),
  } as const;
  if (call.verb !== 'deletecollection') {
    const detailed = withAnswer(record, call.subresource ? undefined : response);
    return detailed.object.name ? [detailed] : [];
  }
  if (Array.isArray(valueAt(response, 'items')))
    return recordsAt(response, 'items').map((item) => withAnswer(record, item));
  const fields = call.query?.get('fieldSelector') ?? '';
  const name = /^metadata\.name==?([^,]+)$/.exec(fields)?.[1];
  const isPartial = !name && Boolean(fields || call.query?.get('labelSelector'));
  return [{ ...record, object: { ...record.object, name }, doubt: isPartial ? 'selector' : doubt }];
}

function verbOf({ verb, subresource, hasCreated }: Call): RequestRecord['verb'] {
  if (subresource) return subresource === 'eviction' && verb === 'create' ? 'evict' : 'use';
  if (verb === 'delete' || verb === 'deletecollection') return 'delete';
  return hasCreated ? 'create' : 'use';
}

/** The answer is the object, or a Status with the UID of one that went at once. */
function withAnswer(record: RequestRecord, answer: unknown): RequestRecord {
  const goneUid = record.verb === 'delete' ? stringAt(answer, 'details.uid') : undefined;
  const { name = stringAt(answer, 'metadata.name'), uid = stringAt(answer, 'metadata.uid') ?? goneUid } = record.object;
  const owners = recordsAt(answer, 'metadata.ownerReferences').map((owner) => ({
    kind: stringAt(owner, 'kind') ?? '',
    name: stringAt(owner, 'name') ?? '',
    uid: stringAt(owner, 'uid'),
  }));
  const [namespace, claim, claimUid] = ['namespace', 'name', 'uid'].map((key) =>
    stringAt(answer, `spec.claimRef.${key}`),
  );
  const [labels, annotations] = [marksAt(answer, 'metadata.labels'), marksAt(answer, 'metadata.annotations')];
  const grace = (numberAt(answer, 'metadata.deletionGracePeriodSeconds') ?? 0) * SECOND;
  const isRepeat = Date.parse(stringAt(answer, 'metadata.deletionTimestamp') ?? '') - grace < record.at - 2 * SECOND;
  return {
    ...record,
    verb: isRepeat ? 'use' : record.verb,
    object: { ...record.object, name, uid },
    ...(owners.length > 0 && { owners }),
    ...(claim && { claim: { namespace, name: claim, uid: claimUid } }),
    ...((labels || annotations) && { marks: { labels, annotations } }),
    ...(goneUid && { isDecisive: true }),
  };
}

/** An annotation may hold a whole manifest, and thousands of records are kept. */
function marksAt(answer: unknown, path: string): Record<string, string> | undefined {
  const marks = valueAt(answer, path);
  const isShort = (entry: [string, unknown]): entry is [string, string] =>
    typeof entry[1] === 'string' && entry[1].length <= LONGEST_MARK;
  return isRecord(marks) ? Object.fromEntries(Object.entries(marks).filter(isShort)) : undefined;
}
