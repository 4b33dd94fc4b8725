// The producers that the catalogue describes: GitOps tools and add-on managers.
import type { ProducerEntry } from '../../catalogue/catalogue.ts';
import { holdsFor } from '../../catalogue/field-tests.ts';
import { groupBy } from '../../model/collections.ts';
import { valuesAt } from '../../model/fields.ts';
import { controllerOf, isTerminating, type KubeObject, type Manifest } from '../../model/object.ts';
import { describeObject, describeRef, groupKindOf, type Ref, refOf, refTo } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import { refIn } from '../deployed.ts';
import type { Graph } from '../graph.ts';
import { type Producer, producerIn, type Stop } from './producer.ts';
import { asItRuns } from './running.ts';

type Name = Pick<Ref, 'namespace' | 'name'>;

export function declaredProducers(graph: Graph, object: KubeObject): Producer[] {
  return graph.catalogue.producers.flatMap((entry) => {
    const names = namesIn(object.metadata, entry);
    if ((names.length === 0 && !holdsFor(object, entry.marks)) || holdsFor(object, entry.except)) return [];
    if (!entry.kind) return controllerOf(object) ? [] : [outside(entry, object)];
    const resource = graph.kinds.get(entry.kind);
    if (!resource) return [];
    const candidates =
      names.length > 0
        ? names.flatMap((name) => called(graph, resource, name))
        : graph.list(resource, { whole: true }).objects.map(refOf);
    return candidates
      .flatMap((ref) => judge(graph, entry, ref, object) ?? [])
      .map((producer) => asItRuns(graph, producer, object));
  });
}

/** A mark reads `[namespace_]name[:anything]`. Neither sign can be part of a name. */
export function namesIn(
  { labels, annotations }: Pick<KubeObject['metadata'], 'labels' | 'annotations'>,
  entry: ProducerEntry,
): Name[] {
  const mark = entry.namedBy
    ?.map(({ label = '', annotation }) => (annotation ? annotations?.[annotation] : labels?.[label]))
    .find(Boolean);
  const [name, namespace] = mark?.split(':')[0]?.split('_').reverse() ?? [];
  return name ? [{ name, namespace: namespace ?? labels?.[entry.namespaceLabel ?? ''] }] : [];
}

function called(graph: Graph, resource: Resource, { namespace, name }: Name): Ref[] {
  if (namespace || !resource.namespaced) return [refTo(resource, name, namespace)];
  const { objects } = graph.list(resource, { hint: { fieldSelector: `metadata.name=${name}` } });
  return objects.filter(({ metadata }) => metadata.name === name).map(refOf);
}

function judge(graph: Graph, entry: ProducerEntry, ref: Ref, object: KubeObject): Producer | undefined {
  const found = graph.find(ref, { whole: true });
  if (found.state === 'absent') return undefined;
  const [subject, stop] = [describeObject(object), stopOf(entry)];
  if (found.state === 'unknown') {
    const name = describeRef(ref);
    const text = `${subject} is marked as deployed by ${entry.name}'s ${name}, which could not be read`;
    return controllerOf(object)
      ? undefined
      : { name, ref, confidence: 'possible', evidence: { source: 'catalogue', text }, stop };
  }
  const deployer = found.object;
  if (isTerminating(deployer) || holdsFor(deployer, entry.remote)) return undefined;
  const items = inventoryOf(graph, entry, deployer);
  const isListed = (items.get(object.metadata.name) ?? []).some(
    (item) => isItemOf(item, object) && !holdsFor(item as Manifest, entry.exceptItems),
  );
  // Marks outlive a removal from the source, and controllers copy them. They count only where there is no inventory.
  const isOnlyNamed = items.size === 0 && namesIn(object.metadata, entry).length > 0 && !controllerOf(object);
  if (!isListed && !isOnlyNamed) return undefined;
  const text = `${entry.name}'s ${describeObject(deployer)} ${isListed ? 'lists' : 'has marked'} ${subject} as deployed`;
  return {
    ...producerIn(deployer),
    confidence: 'likely',
    evidence: { source: isListed ? 'status' : 'catalogue', text },
    stop,
    idleUntil: entry.idle?.find(({ when }) => holdsFor(deployer, when))?.until,
  };
}

/** By name, since a teardown asks about thousands of its items. */
function inventoryOf(graph: Graph, entry: ProducerEntry, deployer: KubeObject): Map<string | undefined, unknown[]> {
  return graph.memo(entry, deployer.metadata.uid, () =>
    groupBy(entry.inventory ? valuesAt(deployer, entry.inventory) : [], (item) => refIn(item)?.name),
  );
}

function outside(entry: ProducerEntry, object: KubeObject): Producer {
  const text = `${describeObject(object)} is marked as kept by ${entry.name}`;
  return { name: entry.name, confidence: 'likely', evidence: { source: 'catalogue', text }, stop: stopOf(entry) };
}

function stopOf({ stop }: ProducerEntry): Stop {
  if (!stop) return { type: 'delete' };
  return stop.patch ? { type: 'patch', ...stop, patch: stop.patch } : { type: 'elsewhere', summary: stop.summary };
}

/** Some tools give a cluster-scoped item the namespace that they deploy to. */
function isItemOf(item: unknown, object: KubeObject): boolean {
  const ref = refIn(item);
  const { name, namespace } = object.metadata;
  return ref?.name === name && groupKindOf(ref) === groupKindOf(object) && (!namespace || ref.namespace === namespace);
}
