// What a kubelet would report about a Pod.
import { type Fields, recordsAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';

export interface Exit {
  exitCode: number;
  startedAt: string;
  finishedAt: string;
}

export type ContainerState = { restarts: number; previous?: Exit } & (
  | { is: 'running'; startedAt: string }
  | { is: 'backing-off' }
  | { is: 'finished'; exit: Exit }
);

export interface PodState {
  containers: readonly { spec: Fields; state: ContainerState }[];
  address: string | undefined;
  reachable: boolean;
}

/** A merge patch for the Pod's status. */
export function podStatus(pod: KubeObject, { containers, address, reachable }: PodState, now: string): Fields {
  const isReady = ({ state }: { state: ContainerState }): boolean => reachable && state.is === 'running';
  const exitCodes = containers.flatMap(({ state }) => (state.is === 'finished' ? [state.exit.exitCode] : []));
  const condition = (type: string, holds: boolean): Fields => ({
    type,
    status: holds ? 'True' : 'False',
    lastTransitionTime: now,
  });
  const named = ({ name, image }: Fields): Fields => ({ name, image, imageID: image });
  return {
    phase: exitCodes.length < containers.length ? 'Running' : exitCodes.some(Boolean) ? 'Failed' : 'Succeeded',
    podIP: address,
    startTime: pod.metadata.creationTimestamp,
    conditions: [
      condition('PodScheduled', true),
      condition('Initialized', true),
      condition('ContainersReady', containers.every(isReady)),
      condition('Ready', containers.every(isReady)),
    ],
    initContainerStatuses: recordsAt(pod, 'spec.initContainers').map((spec) => ({
      ...named(spec),
      ready: true,
      restartCount: 0,
      state: terminated({ exitCode: 0, startedAt: now, finishedAt: now }),
    })),
    containerStatuses: containers.map(({ spec, state }) => ({
      ...named(spec),
      ready: isReady({ state }),
      started: isReady({ state }),
      restartCount: state.restarts,
      state: containerState(state),
      lastState: state.previous && terminated(state.previous),
    })),
  };
}

function containerState(state: ContainerState): Fields {
  switch (state.is) {
    case 'running':
      return { running: { startedAt: state.startedAt } };
    case 'backing-off':
      return { waiting: { reason: 'CrashLoopBackOff', message: 'back-off restarting failed container' } };
    case 'finished':
      return terminated(state.exit);
  }
}

function terminated(exit: Exit): Fields {
  return { terminated: { ...exit, reason: exit.exitCode === 0 ? 'Completed' : 'Error' } };
}

/** A merge patch for the Node: its own report, or what the control plane writes once it falls silent. */
export function nodeReadiness(reachable: boolean, now: string): { spec: Fields; status: Fields } {
  const ready = reachable
    ? { status: 'True', reason: 'KubeletReady', message: 'kubelet is posting ready status' }
    : { status: 'Unknown', reason: 'NodeStatusUnknown', message: 'Kubelet stopped posting node status.' };
  const taints = ['NoSchedule', 'NoExecute'].map((effect) => ({ key: 'node.kubernetes.io/unreachable', effect }));
  return {
    spec: { taints: reachable ? null : taints },
    status: { conditions: [{ type: 'Ready', ...ready, lastHeartbeatTime: now, lastTransitionTime: now }] },
  };
}
