import { strayPodOf, tenantsOf } from '../graph/candidates.ts';
import { namespaceState } from '../graph/contents.ts';
import type { FinalizerController } from '../graph/controllers.ts';
import type { Graph } from '../graph/graph.ts';
import { isHeldBy, type Leadership, leaderships } from '../graph/leases.ts';
import { containerStatusesOf, isFinished, isReady, podsOf } from '../graph/workloads.ts';
import { formatDuration } from '../model/duration.ts';
import { conditionsOf, numberAt, stringAt } from '../model/fields.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { describeRef } from '../model/ref.ts';
import type { Confidence, Evidence } from '../model/report.ts';
import { quote } from './advice.ts';
import { evidenceAbout } from './evidence.ts';

export type Health = State & { controller: FinalizerController };

type State = { evidence: Evidence[] } & (
  | { state: 'running'; pods: KubeObject[] }
  /** It may be installed, but its Pods could not be read. */
  | { state: 'unseen' }
  | { state: 'down'; problem: string; confidence: Confidence; scaledToZero?: boolean; pods: KubeObject[] }
  /** `isDisabled`: it has lost its account or its namespace, and so cannot have just moved out of the cluster. */
  | { state: 'gone'; problem: string; confidence: Confidence; isDisabled: boolean }
);

const UNSEEN: State = { state: 'unseen', evidence: [] };
const BEST_FIRST: Health['state'][] = ['running', 'unseen', 'down', 'gone'];
const MOST_PODS = 3;

/** The health of each, the healthiest first: while one of them runs, none is blamed. */
export function healthOf(graph: Graph, controllers: readonly FinalizerController[]): Health[] {
  return controllers
    .map((controller) => {
      const { workload } = controller;
      return { ...(workload ? ofWorkload(graph, workload) : ofVacancy(graph, controller)), controller };
    })
    .sort((a, b) => BEST_FIRST.indexOf(a.state) - BEST_FIRST.indexOf(b.state));
}

export function describeSilence({ lease, holder, silence }: Leadership): Evidence {
  const state = holder ? `was last renewed ${formatDuration(silence)} ago, by ${holder}` : 'has no holder';
  return evidenceAbout(lease, state, 'lease');
}

/** The place of a controller: an account that has the rights and no workload of its own, or a name that is left. */
function ofVacancy(graph: Graph, { account, vacancy, grants }: FinalizerController): State {
  const { namespace = '' } = account;
  if (vacancy && (grants.length === 0 || tenantsOf(graph, account).length > 0)) {
    const problem = `no workload named ${vacancy.name} is left`;
    return { state: 'gone', problem, confidence: 'certain', isDisabled: false, evidence: [] };
  }
  const found = graph.find(account);
  const gone = (text: string, confidence: Confidence, isDisabled: boolean): State => {
    const evidence: Evidence[] = [{ source: 'rbac', text, object: account }];
    return { state: 'gone', problem: livedIn(graph, namespace), confidence, isDisabled, evidence };
  };
  const isClosing = namespaceState(graph, namespace) === 'terminating';
  if (found.state === 'absent')
    return gone(`${describeRef(account)} no longer exists, though its binding does`, found.trust, true);
  if (found.state === 'unknown' || !strayPodOf(graph, account).known) return UNSEEN;
  // While the account stays, a controller outside the cluster may be using its token.
  if (tenantsOf(graph, account).length > 0)
    return gone(`no workload that runs as ${describeRef(account)} is named for it`, 'likely', false);
  return gone(`no workload or Pod runs as ${describeRef(account)}`, isClosing ? 'certain' : 'likely', isClosing);
}

function ofWorkload(graph: Graph, workload: KubeObject): State {
  const { objects, trust } = podsOf(graph, workload);
  const pods = objects.filter((pod) => !isFinished(pod));
  const ready = pods.filter(isReady);
  const reported = numberAt(workload, 'status.readyReplicas') ?? numberAt(workload, 'status.numberReady') ?? 0;
  const isServing = (trust ? ready.length : reported) > 0;
  const { namespace = '' } = workload.metadata;
  const down = { state: 'down' as const, pods: pods.slice(0, MOST_PODS) };

  if (!isServing && namespaceState(graph, namespace) === 'terminating') {
    const evidence = [about(workload, 'has no ready Pod, and none can be created in a terminating namespace')];
    const problem = livedIn(graph, namespace);
    return { state: 'gone', problem, confidence: trust ?? 'likely', isDisabled: Boolean(trust), evidence };
  }
  if (numberAt(workload, 'spec.replicas') === 0 && ready.every(isTerminating)) {
    const evidence = [about(workload, 'has 0 replicas')];
    return { ...down, problem: 'it is scaled to zero', confidence: 'certain', scaledToZero: true, evidence };
  }
  if (!isServing && !trust && !workload.status) return UNSEEN;
  if (!isServing) return { ...down, ...whyNotReady(workload, pods[0]), confidence: trust ?? 'likely' };

  const leases = leaderships(graph).filter((leadership) => isHeldBy(leadership, workload.metadata));
  const leaders = leases.filter(({ live }) => live).map(({ holder }) => holder);
  if (leases.length > 0 && leaders.length === 0) {
    return { ...down, problem: 'it has no live leader', confidence: 'likely', evidence: leases.map(describeSilence) };
  }
  if (!trust) return { state: 'running', pods: [], evidence: [about(workload, `reports ${reported} ready`)] };
  // Only a leader's log has anything to say.
  const leading = ready.filter(({ metadata }) => leaders.includes(metadata.name));
  const evidence = [about(workload, `is running, with ${ready.length} of ${pods.length} Pods ready`)];
  return { state: 'running', pods: leading.length > 0 ? leading : ready.slice(0, MOST_PODS), evidence };
}

function livedIn(graph: Graph, namespace: string): string {
  const fates = {
    terminating: ', which is being deleted',
    absent: ', which no longer exists',
    active: '',
    unknown: '',
  };
  return `it lived in namespace ${namespace}${fates[namespaceState(graph, namespace)]}`;
}

function whyNotReady(workload: KubeObject, pod: KubeObject | undefined): { problem: string; evidence: Evidence[] } {
  const unready = about(workload, 'has no ready Pod');
  if (!pod) return { problem: 'it has no Pod', evidence: [unready, ...obstacleOf(workload)] };
  const state = stateOf(pod);
  return {
    problem: `its Pod is ${state}`,
    evidence: [unready, evidenceAbout(pod, `is ${state}`, 'pod'), ...obstacleOf(pod)],
  };
}

/** `in CrashLoopBackOff`, or `not ready`. */
function stateOf(pod: KubeObject): string {
  const reason = containerStatusesOf(pod)
    .map((status) => stringAt(status, 'state.waiting.reason') ?? stringAt(status, 'state.terminated.reason'))
    .find((text) => text && text !== 'Completed');
  const state = reason ?? stringAt(pod, 'status.phase') ?? 'Pending';
  return state === 'Running' ? 'not ready' : `in ${state}`;
}

/** A condition such as `ReplicaFailure=True` or `PodScheduled=False`. Those on readiness only repeat the problem. */
function obstacleOf(object: KubeObject): Evidence[] {
  return conditionsOf(object)
    .filter(({ type, status, message }) => message && (status === 'True') === /Failure/.test(type))
    .filter(({ type }) => !/Available|Ready/.test(type))
    .slice(0, 1)
    .map(({ type, status, message = '' }) => ({ source: 'condition', text: `${type}=${status}: ${quote(message)}` }));
}

function about(workload: KubeObject, predicate: string): Evidence {
  return evidenceAbout(workload, predicate, 'workload');
}
