import type { Graph } from '../graph/graph.ts';
import { recordsAt, stringAt, valueAt } from '../model/fields.ts';
import type { LogRecord } from '../model/log.ts';
import type { KubeObject } from '../model/object.ts';
import { classifyRemark } from './classify-message.ts';
import { isDenial } from './denials.ts';

/** The Pod of a CSI driver has a container for each of its jobs. */
const MOST_CONTAINERS = 8;
const SIDECAR = /proxy|envoy/;

/** The recent log of a Pod. A container that is waiting to restart gives the log of its last run. */
export function logsOf(graph: Graph, pod: KubeObject): LogRecord[] {
  const { namespace = '', name } = pod.metadata;
  const names = recordsAt(pod, 'spec.containers').map((container) => stringAt(container, 'name') ?? '');
  const containers = names
    .toSorted((a, b) => Number(SIDECAR.test(a)) - Number(SIDECAR.test(b)))
    .slice(0, MOST_CONTAINERS);
  return containers.flatMap((container) => {
    const status = recordsAt(pod, 'status.containerStatuses').find((candidate) => candidate.name === container);
    const previous = Boolean(valueAt(status, 'state.waiting') && valueAt(status, 'lastState.terminated'));
    const answer = graph.ask({ op: 'logs', namespace, pod: name, container, previous });
    if (answer?.failure) graph.failures.add(answer);
    return answer?.records ?? [];
  });
}

/** Whether the controller marked the entry as an error. */
export function isError({ error, level }: LogRecord): boolean {
  return level === 'error' || Boolean(error);
}

export function isFailure(record: LogRecord): boolean {
  return isError(record) || (record.level !== 'info' && classifyRemark(record.message, true) === 'failure');
}

export function textOf({ message, error }: LogRecord): string {
  // This is how controller-runtime opens every failure.
  if (error && message === 'Reconciler error') return error;
  return error && !message.includes(error) ? `${message}: ${error}` : message;
}

/** The last time that these Pods logged being turned away. */
export function denialIn(graph: Graph, pods: readonly KubeObject[]): string | undefined {
  return pods.flatMap((pod) => logsOf(graph, pod).map(textOf)).findLast(isDenial);
}
