// What an operator makes again, and the object that keeps it doing so.
import { matchesName } from '../../catalogue/lookup.ts';
import { uniqueBy } from '../../model/collections.ts';
import { parentMarkOf } from '../../model/conventions.ts';
import { isRecord, numberAt } from '../../model/fields.ts';
import { isStill, isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, describeRef, groupKindOf, refOf, refTo } from '../../model/ref.ts';
import { brakeOf } from '../../model/status-words.ts';
import { isAmong } from '../../secrets/fingerprint.ts';
import { isBuiltInGroup } from '../../snapshot/kinds.ts';
import { parentLabelOn } from '../children.ts';
import type { Graph } from '../graph.ts';
import { isTellingManager } from '../names.ts';
import { writersOf } from '../rbac.ts';
import { isCustom } from '../traits.ts';
import { accountOf } from '../workloads.ts';
import { type Producer, producerIn } from './producer.ts';
import { asItRuns, workloadsCalled } from './running.ts';

/** Field managers that write once, when someone runs them, and Kubernetes' own. */
const NO_OPERATOR =
  /^(kubectl|kubeadm|helm$|oc$|unmoor|terraform|pulumi|before-first-apply$|kubelet$|kube-(apiserver|scheduler|controller-manager)$)/i;

/** Any program may name one of Kubernetes' own kinds as the controller, so that needs a sign that an operator did. */
export function operatorsOwner(graph: Graph, owner: KubeObject, dependent: KubeObject): Producer | undefined {
  const manager = creatorOf(graph, dependent);
  if (!isCustom(owner) && !manager) return undefined;
  const by = manager ? `, which "${manager}" wrote` : '';
  const text = `${describeObject(owner)} controls ${describeObject(dependent)}${by}`;
  const producer: Producer = { ...reconciled(graph, owner), confidence: 'likely', evidence: { source: 'owner', text } };
  return isCustom(owner) ? asItRuns(graph, producer, dependent) : producer;
}

/** A parent that the child names in our runtime's mark, or in labels that the catalogue knows. */
export function labelledParent(graph: Graph, child: KubeObject): Producer | undefined {
  const { namespace, labels = {} } = child.metadata;
  const declared = graph.catalogue.children.flatMap((entry) => {
    const name = entry.child === groupKindOf(child) ? labels[entry.nameLabel] : undefined;
    const resource = graph.kinds.get(entry.parent);
    const home = entry.namespaceLabel ? labels[entry.namespaceLabel] : namespace;
    return name && resource ? [refTo(resource, name, home)] : [];
  });
  const parent = [parentMarkOf(child)?.parent ?? [], ...declared].flat().flatMap((ref) => {
    const found = graph.get(ref);
    return found && !isTerminating(found) && (ref.uid ?? found.metadata.uid) === found.metadata.uid ? [found] : [];
  })[0];
  if (!parent) return undefined;
  const text = `${describeObject(child)} is labelled as a child of ${describeObject(parent)}`;
  return asItRuns(
    graph,
    { ...producerIn(parent), confidence: 'likely', evidence: { source: 'reference', text } },
    child,
  );
}

/** For an object that declares no parent. A field manager's name is the client's own choice, so this is an inference. */
export function creatingController(graph: Graph, object: KubeObject): Producer | undefined {
  const manager = creatorOf(graph, object);
  if (!manager) return undefined;
  const controller = isTellingManager(manager) ? workloadCalled(graph, manager) : undefined;
  if (controller && (numberAt(controller, 'spec.replicas') === 0 || isStill(object, controller))) return undefined;
  const runs = controller ? `, which is the program of ${describeObject(controller)}` : '';
  const created = `${describeObject(object)} was created by "${manager}"${runs}`;
  const parent = parentOf(graph, object, controller);
  if (parent) {
    const evidence = { source: 'managed-fields', text: `${created}, and names ${describeObject(parent)}` } as const;
    return { ...reconciled(graph, parent), confidence: controller ? 'likely' : 'possible', evidence };
  }
  if (!controller) return undefined;
  const name = describeObject(controller);
  const summary = `Find what in the settings of ${name} asks for it. To stop that controller would stop all its other work too.`;
  const evidence = { source: 'managed-fields', text: created } as const;
  return { name, ref: refOf(controller), confidence: 'possible', evidence, stop: { type: 'elsewhere', summary } };
}

/** An entry has the time of its manager's last change, so among several only one that dates from the creation tells. */
function creatorOf(graph: Graph, { metadata }: KubeObject): string | undefined {
  const entries = metadata.managedFields ?? [];
  const managers = new Set(entries.map(({ manager }) => manager));
  const first = managers.size === 1 ? entries : entries.filter(({ time }) => time === metadata.creationTimestamp);
  const [creator, rival] = uniqueBy(first, ({ manager }) => manager).map(({ manager }) => manager);
  if (!creator || rival || NO_OPERATOR.test(creator)) return undefined;
  const isGitOps = graph.catalogue.gitOps.some((tool) => tool.managers.some((it) => matchesName(it, creator)));
  return isGitOps ? undefined : creator;
}

function workloadCalled(graph: Graph, manager: string): KubeObject | undefined {
  const namesakes = workloadsCalled(graph, manager);
  return namesakes.find((workload) => numberAt(workload, 'spec.replicas') !== 0) ?? namesakes[0];
}

/** A mere name counts only for a kind that the controller's own role names. */
function parentOf(graph: Graph, child: KubeObject, controller: KubeObject | undefined): KubeObject | undefined {
  const { namespace, name, labels = {}, annotations = {} } = child.metadata;
  const account = controller && describeRef(accountOf(controller));
  const custom = graph.kinds.stored.filter((it) => !isBuiltInGroup(it.group) && it.kind !== child.kind);
  const served = custom.filter(
    (resource) =>
      account &&
      writersOf(graph, resource, namespace).grants.some((it) => it.explicit && describeRef(it.account) === account),
  );
  const nearby = custom.filter(({ namespaced }) => namespaced && namespace);
  const own = graph.listAll(served).objects;
  const names = new Set([name, ...Object.values(labels), ...Object.values(annotations)]);
  return [
    ...[...own, ...graph.listAll(nearby, { namespace }).objects].filter((parent) =>
      parentLabelOn(graph, child, parent),
    ),
    ...own.filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace && isAmong(names, metadata.name)),
  ].find((parent) => !isTerminating(parent));
}

/** An object that an operator reconciles, unless someone has paused that. */
function reconciled(graph: Graph, object: KubeObject): Omit<Producer, 'confidence' | 'evidence'> {
  const spec = graph.whole(object)?.spec;
  const { labels, annotations } = object.metadata;
  const switches = Object.entries(isRecord(spec) ? spec : {}).filter(([, value]) => typeof value === 'boolean');
  const [brake] =
    [...switches, ...Object.entries({ ...labels, ...annotations })].find(([key, value]) =>
      ['pause', 'suspension'].includes(brakeOf(key, String(value)) ?? ''),
    ) ?? [];
  return { ...producerIn(object), idleUntil: brake && `it is resumed (see "${brake}")` };
}
