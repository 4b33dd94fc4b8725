// Whether the controller behind a producer is there to act.
import { matchesName } from '../../catalogue/lookup.ts';
import { numberAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, describeRef, groupKindOf } from '../../model/ref.ts';
import type { Graph } from '../graph.ts';
import { candidateOf, programNames } from '../identity.ts';
import { isSameName, isTellingManager } from '../names.ts';
import { writersOf } from '../rbac.ts';
import { accountOf, workloadsOf } from '../workloads.ts';
import type { Producer } from './producer.ts';

/**
 * A controller that is stopped makes nothing. One that is not found may run elsewhere, so it only casts a doubt.
 * `product` says by its field managers which program wrote it.
 */
export function asItRuns(graph: Graph, producer: Producer, product: KubeObject): Producer {
  const { object, evidence, idleUntil } = producer;
  if (!object || idleUntil) return producer;
  const { controllers, isKnown } = controllersOf(graph, object, product);
  const [first] = controllers;
  if (first) {
    const until = `${describeObject(first)} runs again`;
    return controllers.every(isStopped) ? { ...producer, idleUntil: until } : producer;
  }
  const text = `${evidence.text}; but no controller of a ${object.kind} was found in the cluster`;
  return isKnown ? { ...producer, confidence: 'possible', evidence: { ...evidence, text } } : producer;
}

export function workloadsCalled(graph: Graph, manager: string): KubeObject[] {
  return graph.memo(workloadsCalled, manager, () =>
    workloadsOf(graph).objects.filter(
      (workload) =>
        !isTerminating(workload) && programNames(candidateOf(workload)).some((name) => isSameName(name, manager)),
    ),
  );
}

function controllersOf(
  graph: Graph,
  producer: KubeObject,
  product: KubeObject,
): { controllers: KubeObject[]; isKnown: boolean } {
  const workloads = workloadsOf(graph);
  const resource = graph.resourceOf(producer);
  if (!workloads.trust || !resource) return { controllers: [], isKnown: false };
  const managersOf = ({ metadata }: KubeObject, only?: string): string[] =>
    (metadata.managedFields ?? []).flatMap(({ manager, subresource }) => (subresource === only && manager) || []);
  // Others edit the product too. Whoever also reports on the producer, or is the tool's own program, made it.
  const reporters = managersOf(producer, 'status');
  const tool = graph.catalogue.producers.find(({ kind }) => kind === groupKindOf(producer))?.name;
  const programs = graph.catalogue.gitOps.filter(({ name }) => name === tool).flatMap(({ managers }) => managers);
  const makers = managersOf(product).filter(
    (manager) => reporters.includes(manager) || programs.some((pattern) => matchesName(pattern, manager)),
  );
  const named = (makers.length > 0 ? makers : programs)
    .filter(isTellingManager)
    .flatMap((manager) => workloadsCalled(graph, manager));
  if (named.length > 0) return { controllers: named, isKnown: true };

  const { namespace } = producer.metadata;
  return graph.memo(controllersOf, `${groupKindOf(producer)} ${namespace}`, () => {
    const { grants, trust } = writersOf(graph, resource, namespace);
    const accounts = new Set(grants.filter(({ explicit }) => explicit).map(({ account }) => describeRef(account)));
    const controllers = workloads.objects.filter(
      (it) => !isTerminating(it) && accounts.has(describeRef(accountOf(it))),
    );
    // An operator may have its rights by a wildcard, and is then not told from other administrators.
    const admins = new Set(grants.map(({ account }) => describeRef(account)));
    return {
      controllers,
      isKnown: Boolean(trust) && !workloads.objects.some((it) => admins.has(describeRef(accountOf(it)))),
    };
  });
}

function isStopped(workload: KubeObject): boolean {
  const ready = numberAt(workload, 'status.readyReplicas') ?? numberAt(workload, 'status.numberReady') ?? 0;
  return ready === 0 && (numberAt(workload, 'spec.replicas') === 0 || workload.status !== undefined);
}
