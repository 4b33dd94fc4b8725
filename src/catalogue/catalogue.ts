import type { ReleaseCost } from '../model/repair.ts';

/** How to recognise the controller behind a finalizer. Names may hold `*`. */
export interface ControllerHints {
  /** For people: where it runs. */
  description?: string;
  /** Part of Kubernetes itself, so it cannot have been uninstalled. */
  builtIn?: boolean;
  /** It may run outside the cluster, so finding no workload proves nothing. */
  hosted?: boolean;
  /** Names of its Deployment, StatefulSet or DaemonSet. */
  workloads?: string[];
  /** Labels of that workload; all must match. */
  labels?: Record<string, string>;
  leases?: string[];
}

/** A test of one field, annotation or label. With none of `in`, `notIn` and `contains`, it only has to be there. */
export interface FieldTest {
  path?: string;
  annotation?: string;
  label?: string;
  in?: (string | boolean)[];
  /** A missing value passes. */
  notIn?: (string | boolean)[];
  /** One of the items of a list, or of a comma-separated value. */
  contains?: string;
}

/** Holds when any one of its items does. An item that is a list holds when all of its tests do. */
export type AnyOf = (FieldTest | FieldTest[])[];

/** How to find what a GitOps object deployed, which its cleanup deletes. */
export interface Prune {
  /** The dotted path of a list of `{kind, name, namespace, group or apiVersion}`, or of `namespace_name_group_kind`. */
  inventory?: string;
  /** The labels in which each deployed object names it. Without `namespace`, they are in its own. */
  labels?: { name: string; namespace?: string };
  /** A Namespace of this cluster that goes too: the path of its name, and when. */
  namespace?: { path: string; when: AnyOf };
  /** An annotation with a number, by default 0. The prune sees out the objects with a higher one first. */
  order?: string;
  /** The label in which a deployed object names it. One that names another has moved, and is left. */
  claimedBy?: string;
  /** Another controller prunes once the object is gone, so to release the finalizer does not prevent it. */
  evenIfReleased?: boolean;
  /** Of the GitOps object: it deploys to another cluster. */
  remote?: AnyOf;
  /** Of a deployed object: the prune leaves it. */
  except?: AnyOf;
}

/** A kind whose objects are waited for only in some states. */
export interface AwaitedKind {
  kind: string;
  while: AnyOf;
}

export interface FinalizerEntry {
  finalizer: string;
  match: 'exact' | 'prefix' | 'suffix';
  /** Kinds that this entry is limited to. Left out: any. */
  kinds?: string[];
  project?: string;
  controller: ControllerHints;
  cleansUp?: string;
  /** What is lost if the finalizer is released without its cleanup. */
  ifStripped: ReleaseCost;
  /** What the cleanup destroys when it runs. Left out: not known. */
  destroys?: ReleaseCost;
  prunes?: Prune;
  /** Of its object: the cleanup neither destroys nor prunes anything. */
  unless?: AnyOf;
  /** Kinds (as `Kind.group`) whose objects this finalizer deliberately waits for, while they refer to its object. */
  waitsFor?: (string | AwaitedKind)[];
  /** On a Node, or a machine whose status names one: it stays until the Pods have been evicted. Left out: it does if the Node is cordoned. */
  drains?: boolean;
  /** Kinds of which its controller needs an object in the same namespace, though no field refers to it. */
  needs?: string[];
  /** Dotted paths of fields that hold the identifiers of external resources. */
  identifiers?: string[];
  /** Keys of annotations that hold such identifiers. They contain dots, so no path can name them. */
  identifierAnnotations?: string[];
  source?: string;
  /** The file of the cleanup's code, against which the claims about it were checked. */
  cleanupSource?: string;
  /** Set on entries from a user's rules file, which win over the bundled ones. */
  fromUser?: boolean;
}

/** A reference that follows no convention. Kinds are written `Kind.group`, or `Kind` in the core group. */
export interface ReferenceEntry {
  from: string;
  to: string;
  /** The dotted path of the field that holds the name, or the label that does. */
  path?: string;
  label?: string;
}

/** Children that name their parent in labels, because an owner reference cannot cross namespaces. */
export interface ChildEntry {
  parent: string;
  child: string;
  nameLabel: string;
  /** Left out: the child is in its parent's namespace. */
  namespaceLabel?: string;
}

/** Objects that are numerous and alike on purpose, and so are never runaway copies. */
export interface HistoryEntry {
  kind: string;
  labels?: Record<string, string>;
  /** Only a user can say that there are never too many of them. */
  fromUser?: boolean;
}

/** A tool that puts deleted or edited objects back from a source of its own. */
export interface GitOpsEntry {
  name: string;
  managers: string[];
  /** Keys of the labels or annotations that it marks its objects with. */
  markers: string[];
}

/** A product that empties Nodes, and the Pods that it treats otherwise than `kubectl drain` does. */
export interface DrainerEntry {
  name: string;
  /** It is at work while this holds a terminating Node, or a terminating object of the kind `machine` that names one. */
  finalizer?: string;
  machine?: string;
  /** It does not evict a Pod that passes one of these tests, and waits for it. */
  marks?: FieldTest[];
  /** An annotation that is such a mark for as long as its value, a duration, runs from the Pod's start. */
  timedMark?: string;
  /** It neither evicts nor waits for these Pods, nor for those that tolerate its `taint`. */
  skips?: AnyOf;
  taint?: string;
}

/** What makes objects again when they are deleted, though it does not own them. */
export interface ProducerEntry {
  /** The tool, for people. */
  name: string;
  /** The kind of the object that says what to deploy. Left out: there is none in the cluster. */
  kind?: string;
  /** Where a product names that object, as `[namespace_]name[:anything]`. The first that is there counts. */
  namedBy?: Pick<FieldTest, 'label' | 'annotation'>[];
  namespaceLabel?: string;
  /** Of a product that names none: it may be this tool's. */
  marks?: AnyOf;
  /** As in `Prune`. Where the list has items, it decides. */
  inventory?: string;
  /** Of an item of the inventory, and of a product: it is not made again. */
  exceptItems?: AnyOf;
  except?: AnyOf;
  /** Of the producer: it deploys to another cluster. */
  remote?: AnyOf;
  /** Of the producer: it puts nothing back until something happens. */
  idle?: { when: AnyOf; until: string }[];
  /** With a merge `patch`, `summary` is the verb for it. `inherited`: the producer's parents hand those fields down. */
  stop?: { summary: string; patch?: Record<string, unknown>; inherited?: boolean };
  source?: string;
}

export interface Catalogue {
  drainers: DrainerEntry[];
  finalizers: FinalizerEntry[];
  references: ReferenceEntry[];
  children: ChildEntry[];
  history: HistoryEntry[];
  gitOps: GitOpsEntry[];
  producers: ProducerEntry[];
}
