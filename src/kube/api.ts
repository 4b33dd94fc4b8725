import { MINUTE } from '../model/duration.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { Discovery, Resource } from '../model/resource.ts';

/** Twice the API server's own limit, so that its clearer error comes first. */
export const DEFAULT_REQUEST_TIMEOUT = 2 * MINUTE;

/** kubectl's connection flags. What is left out is found as kubectl finds it. */
export interface ConnectOptions {
  kubeconfig?: string;
  /** A kubeconfig as YAML or JSON, used in place of any file. Its relative paths start at the working directory. */
  kubeconfigText?: string;
  /** The kuberc file, whose policy says which credential plugins may run. */
  kuberc?: string;
  context?: string;
  cluster?: string;
  user?: string;
  server?: string;
  token?: string;
  certificateAuthority?: string;
  clientCertificate?: string;
  clientKey?: string;
  username?: string;
  password?: string;
  tlsServerName?: string;
  insecureSkipTlsVerify?: boolean;
  disableCompression?: boolean;
  namespace?: string;
  as?: string;
  asGroups?: string[];
  asUid?: string;
  /** Milliseconds allowed for one request other than a watch. */
  requestTimeout?: number;
  /** The most requests in flight; the rest queue. Watches have connections of their own. */
  connections?: number;
  /** Also the default field manager. */
  userAgent?: string;
  /** Where KUBECONFIG, HOME, the proxy settings and the in-cluster settings are read. Default: `process.env`. */
  env?: Record<string, string | undefined>;
  /** Receives each `Warning` header. `isWrite`: its request was meant to change something, and was no dry run. */
  onWarning?: (text: string, request: { isWrite: boolean }) => void;
  /** Told of every answer, those that are then retried included. */
  onResponse?: (response: { method: string; path: string; status: number; latency: number }) => void;
  /** Receives what a credential plugin says to the user, such as a login prompt. Default: `process.stderr`. */
  stderr?: NodeJS.WritableStream;
  /** Whether a credential plugin may read this process's standard input. Default: false. */
  interactive?: boolean;
  /** Refuses to send anything but reads and dry runs. */
  readOnly?: boolean;
  /** Aborts every request of this client. */
  signal?: AbortSignal;
}

export interface ContextSummary {
  name: string;
  current: boolean;
  server?: string;
  namespace?: string;
}

/** The cluster that a client talks to. */
export interface Destination {
  server: string;
  context?: string;
  /** The namespace asked for, else the context's, else `default`. */
  namespace: string;
}

/** An object's `metadata` fits here. */
export interface Name {
  namespace?: string;
  name: string;
}

/** One incarnation of a name. With a `resourceVersion`, one state of it. */
export interface Identity extends Name {
  uid: string;
  resourceVersion?: string;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface GetOptions extends CallOptions {
  /** Items keep their real apiVersion and kind, and never hold the last-applied annotation. */
  metadataOnly?: boolean;
}

export interface ListScope {
  /** Left out: every namespace. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface ListOptions extends GetOptions, ListScope {
  /** With `metadataOnly`: cheaper for both sides. Of `managedFields`, only managers, times and finalizers are sure to stay. */
  compact?: boolean;
  pageSize?: number;
  /** Milliseconds allowed for each page, in place of the client's `requestTimeout`. */
  pageTimeout?: number;
  /** Applied to each item as its page arrives, so that a caller can keep less than the server sent. */
  keep?: (object: KubeObject) => KubeObject;
  onPage?: (items: number) => void;
}

export interface ObjectList {
  items: KubeObject[];
  resourceVersion: string;
  /** False when the continue token expired and the pages come from different moments. */
  consistent: boolean;
}

export interface WatchOptions extends GetOptions, ListScope {
  resourceVersion: string;
  timeoutSeconds?: number;
  /** Called once the server has accepted the watch, which may be long before its first event. */
  onEstablished?: () => void;
}

export type WatchEvent =
  { type: 'ADDED' | 'MODIFIED' | 'DELETED'; object: KubeObject } | { type: 'BOOKMARK'; resourceVersion: string };

export interface WriteOptions extends CallOptions {
  dryRun?: boolean;
  fieldManager?: string;
  fieldValidation?: 'Strict' | 'Warn' | 'Ignore';
  subresource?: string;
  /** Receives each `Warning` header of this request. */
  onWarning?: (text: string) => void;
}

export type JsonPatchOperation =
  { op: 'add' | 'replace' | 'test'; path: string; value: unknown } | { op: 'remove'; path: string };

export type Patch = { type: 'merge'; body: Record<string, unknown> } | { type: 'json'; body: JsonPatchOperation[] };

export interface DeleteOptions extends CallOptions {
  dryRun?: boolean;
  propagation?: 'Background' | 'Foreground' | 'Orphan';
  gracePeriodSeconds?: number;
}

export type DeleteOutcome =
  | { outcome: 'deleted' }
  | { outcome: 'terminating'; object: KubeObject }
  | { outcome: 'already-gone' }
  /** The name now belongs to another UID. */
  | { outcome: 'replaced' }
  /** The resourceVersion precondition failed. */
  | { outcome: 'changed' };

export type ReleaseOutcome =
  | { outcome: 'released' }
  /** The object, or the finalizer on it, was gone before we wrote. */
  | { outcome: 'already-gone' }
  /** The write succeeded, and admission put the finalizer back. */
  | { outcome: 'put-back' };

export interface LogOptions extends CallOptions {
  container?: string;
  previous?: boolean;
  tailLines?: number;
  limitBytes?: number;
  timestamps?: boolean;
}

export interface RawRequest extends CallOptions {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  body?: unknown;
}

/**
 * A connection to one cluster. A refusal is an `ApiError`, and no answer is a `ConnectionError`.
 * Throttling, 5xx and resets are retried within a bound, wherever repeating the request is safe.
 */
export interface KubeClient {
  readonly destination: Destination;

  /** Asks the server each time. Dead API groups are reported, not thrown. */
  discover(options?: CallOptions): Promise<Discovery>;
  /** Undefined only when the server says that this object does not exist; an unserved kind throws. */
  get(resource: Resource, name: Name, options?: GetOptions): Promise<KubeObject | undefined>;
  /** Every page. It throws rather than return part of a list. */
  list(resource: Resource, options?: ListOptions): Promise<ObjectList>;
  /** One watch request, with bookmarks. It ends when the server closes it; an ERROR event is thrown as `ApiError`. */
  watch(resource: Resource, options: WatchOptions): AsyncIterable<WatchEvent>;
  logs(pod: Name, options?: LogOptions): Promise<string>;

  create(resource: Resource, manifest: Manifest, options?: WriteOptions): Promise<KubeObject>;
  /** A PUT, guarded by the UID and resourceVersion in the object. */
  replace(resource: Resource, object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** Server-side apply. A UID in the manifest guards it; without one it may create. */
  apply(
    resource: Resource,
    manifest: Manifest,
    options: WriteOptions & { fieldManager: string; force?: boolean },
  ): Promise<KubeObject>;
  /** Guarded by the target's UID, and by its resourceVersion if it has one. */
  patch(resource: Resource, target: Identity, patch: Patch, options?: WriteOptions): Promise<KubeObject>;
  /** Guarded like `patch`. */
  delete(resource: Resource, target: Identity, options?: DeleteOptions): Promise<DeleteOutcome>;
  /** Removes one finalizer from that UID, reading again when the list has moved. */
  releaseFinalizer(
    resource: Resource,
    object: KubeObject,
    finalizer: string,
    options?: WriteOptions,
  ): Promise<ReleaseOutcome>;

  /** For what the methods above do not cover. Gives the parsed JSON, or the text. */
  request(request: RawRequest): Promise<unknown>;
  close(): Promise<void>;
}
