// What Kubernetes' own controllers make again.
import { builtin, isKind } from '../../model/builtins.ts';
import { hasCondition, numberAt, recordsAt, stringAt, valueAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject, groupKindOf, refTo } from '../../model/ref.ts';
import type { Graph } from '../graph.ts';
import { isInEveryNamespace } from '../traits.ts';
import { isFinished } from '../workloads.ts';
import { type Producer, producerIn } from './producer.ts';

/** Whether an owner still wants a dependent. Both are whole. */
type Wants = (owner: KubeObject, dependent: KubeObject) => boolean;

const REVISION = 'deployment.kubernetes.io/revision';
const JOB_ENDINGS = ['Complete', 'Failed', 'SuccessCriteriaMet', 'FailureTarget'];

const always: Wants = () => true;
const isSuspended = (object: KubeObject): boolean => valueAt(object, 'spec.suspend') === true;
/** A Pod that has finished was replaced at that time. */
const wantsReplica: Wants = (owner, pod) => replicasOf(owner) > 0 && !isFinished(pod);

/** By the kinds of the owner and of the dependent. */
const WANTS: Record<string, Wants> = {
  'ReplicaSet.apps Pod': wantsReplica,
  'ReplicationController Pod': wantsReplica,
  'StatefulSet.apps Pod': (set, pod) => hasOrdinal(set, pod.metadata.name, `${set.metadata.name}-`),
  'DaemonSet.apps Pod': always,
  'Job.batch Pod': (job, pod) => !isFinished(pod) && !isSuspended(job) && !hasCondition(job, ...JOB_ENDINGS),
  'CronJob.batch Job.batch': (cronJob) => !isSuspended(cronJob),
  'Deployment.apps ReplicaSet.apps': (deployment, set) =>
    replicasOf(set) > 0 || deployment.metadata.annotations?.[REVISION] === set.metadata.annotations?.[REVISION],
  'Service EndpointSlice.discovery.k8s.io': hasSelector,
  'Endpoints EndpointSlice.discovery.k8s.io': always,
  'Pod PersistentVolumeClaim': (pod) => !isFinished(pod),
  // Most are history, and the one that is in use is not worth an answer.
  'StatefulSet.apps ControllerRevision.apps': () => false,
  'DaemonSet.apps ControllerRevision.apps': () => false,
};

export function isBuiltInPair(owner: KubeObject, dependent: KubeObject): boolean {
  return pairOf(owner, dependent) in WANTS;
}

/** For a pair that `isBuiltInPair`. */
export function builtInOwner(graph: Graph, owner: KubeObject, dependent: KubeObject): Producer | undefined {
  const [wholeOwner, wholeDependent] = [graph.whole(owner), graph.whole(dependent)];
  const wants = wholeOwner && wholeDependent && WANTS[pairOf(owner, dependent)]?.(wholeOwner, wholeDependent);
  if (wants === false) return undefined;
  const isScheduled = isKind(owner, builtin.cronJob);
  const what = isScheduled ? 'starts another like it on schedule' : wants ? 'replaces it' : 'could not be read whole';
  return {
    ...producerIn(owner),
    ...(isScheduled && { stop: { type: 'patch', summary: 'Suspend', patch: { spec: { suspend: true } } } }),
    confidence: wants ? 'certain' : 'possible',
    evidence: { source: 'owner', text: `${describeObject(owner)} controls ${describeObject(dependent)}, and ${what}` },
  };
}

/** The producers that no controlling owner reference names. */
export function impliedProducer(graph: Graph, object: KubeObject): Producer | undefined {
  if (isInEveryNamespace(object)) return namespaceOf(object);
  if (isKind(object, builtin.claim)) return statefulSetOf(graph, object);
  if (groupKindOf(object) === 'Endpoints') return serviceOf(graph, object);
  const isMirror = object.metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;
  return isMirror && isKind(object, builtin.pod) ? kubeletOf(graph, object) : undefined;
}

function kubeletOf(graph: Graph, pod: KubeObject): Producer | undefined {
  const name =
    stringAt(graph.whole(pod), 'spec.nodeName') ?? ownersOf(pod).find((it) => isKind(it, builtin.node))?.name;
  const ref = name === undefined ? undefined : refTo(builtin.node, name);
  const node = ref && graph.find(ref);
  if (!ref || node?.state === 'absent') return undefined;
  return {
    name: `the kubelet of Node ${name}`,
    ref,
    confidence: node?.state === 'present' ? 'certain' : 'likely',
    evidence: { source: 'annotation', text: `it only mirrors a static Pod, which runs from a file on Node ${name}` },
    stop: {
      type: 'elsewhere',
      summary: `On Node ${name}, move the Pod's file out of the kubelet's staticPodPath, often /etc/kubernetes/manifests. This shows the path.`,
      argv: ['kubectl', 'get', '--raw', `/api/v1/nodes/${name}/proxy/configz`],
    },
  };
}

function statefulSetOf(graph: Graph, claim: KubeObject): Producer | undefined {
  const { namespace, name } = claim.metadata;
  if (!/-\d+$/.test(name)) return undefined;
  const isFromTemplate = (set: KubeObject): boolean =>
    recordsAt(set, 'spec.volumeClaimTemplates').some((template) =>
      hasOrdinal(set, name, `${stringAt(template, 'metadata.name')}-${set.metadata.name}-`),
    );
  const set = graph.list(builtin.statefulSet, { namespace, whole: true }).objects.find(isFromTemplate);
  if (!set || isTerminating(set)) return undefined;
  const text = `${describeObject(set)} makes a new claim of this name, from its volumeClaimTemplates`;
  return { ...producerIn(set), confidence: 'certain', evidence: { source: 'workload', text } };
}

function serviceOf(graph: Graph, { metadata: { namespace, name } }: KubeObject): Producer | undefined {
  const service = graph.get(refTo(builtin.service, name, namespace), { whole: true });
  if (!service || isTerminating(service) || !hasSelector(service)) return undefined;
  const text = `${describeObject(service)} has a selector, so Kubernetes keeps Endpoints for it`;
  return { ...producerIn(service), confidence: 'certain', evidence: { source: 'object', text } };
}

function namespaceOf({ metadata: { namespace = '' } }: KubeObject): Producer {
  return {
    name: 'Kubernetes',
    ref: refTo(builtin.namespace, namespace),
    confidence: 'certain',
    evidence: { source: 'name', text: 'the controller manager keeps one of this name in every namespace' },
    stop: { type: 'elsewhere', summary: 'Leave it. It goes with its namespace, and does not hold that up.' },
  };
}

function pairOf(owner: KubeObject, dependent: KubeObject): string {
  return `${groupKindOf(owner)} ${groupKindOf(dependent)}`;
}

function replicasOf(workload: KubeObject): number {
  return numberAt(workload, 'spec.replicas') ?? 1;
}

/** Whether the name is `prefix` and the ordinal of one of the set's replicas. */
function hasOrdinal(set: KubeObject, name: string, prefix: string): boolean {
  const index = Number(name.slice(prefix.length)) - (numberAt(set, 'spec.ordinals.start') ?? 0);
  return name.startsWith(prefix) && index >= 0 && index < replicasOf(set);
}

function hasSelector(service: KubeObject): boolean {
  return valueAt(service, 'spec.selector') !== undefined && stringAt(service, 'spec.type') !== 'ExternalName';
}
