// A Helm release as the target of `why` and `fix`.
import type { Graph } from '../../graph/graph.ts';
import { recordsOf, revisionIn } from '../../graph/helm.ts';
import { type ReleaseName, recordLabelsOf } from '../../model/helm.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeRef, namespacedName } from '../../model/ref.ts';
import { explain } from '../diagnose.ts';
import type { Diagnosis, Verdict } from '../diagnosis.ts';
import { blocksInstall, leftoversNear, refusedByHelm, refusedInLogs } from './leftovers.ts';
import { type ReleaseState, stateOf } from './state.ts';
import { releaseStuck } from './stuck.ts';

export interface ReleaseDiagnosis {
  /** Of the latest revision. */
  record?: KubeObject;
  state?: ReleaseState;
  diagnoses: Diagnosis[];
  /** How it stands, where no diagnosis says so. */
  notes: string[];
  /** It is known to have no record, and no object has anything to do with it. */
  isNowhere: boolean;
}

export function diagnoseRelease(graph: Graph, release: ReleaseName, stuckAfter: number): ReleaseDiagnosis {
  const { objects: records, trust } = recordsOf(graph, release);
  const [record] = records;
  const state = record && stateOf(graph, record);
  const stuck = state && releaseStuck(graph, state, stuckAfter);
  const isInstalled = record && (state || recordLabelsOf(record).status !== 'uninstalled');
  const leftovers = trust && !isInstalled ? leftoversNear(graph, release) : [];

  const refused = refusedInLogs(graph, release);
  // Helm's own word makes guesses needless.
  const blocking =
    refused.length > 0
      ? refused.map((object) => refusedByHelm(graph, markedAs(graph, release, record), object))
      : leftovers.flatMap((it) => blocksInstall(graph, release, it));
  const own = [...(stuck ? [stuck] : []), ...blocking.sort(likeliestFirst)].map((it) => ({ ...it, chain: [] }));
  const leaving = (state?.revision?.objects ?? []).flatMap((ref) => graph.get(ref) ?? []).filter(isTerminating);
  const { isDump } = graph;
  return {
    record,
    state,
    diagnoses: [...own, ...explain(graph, leaving, stuckAfter)],
    notes: own.length === 0 && (record || trust) ? [standing(release, record, state)] : [],
    isNowhere: !record && (isDump || trust !== undefined) && leftovers.length + refused.length === 0,
  };
}

/** The marks that the release puts on its objects. They name the namespace that it installs to. */
export function markedAs(graph: Graph, release: ReleaseName, record: KubeObject | undefined): ReleaseName {
  return { ...release, namespace: (record && revisionIn(graph, record)?.namespace) || release.namespace };
}

function standing(release: ReleaseName, record: KubeObject | undefined, state: ReleaseState | undefined): string {
  const subject = `Helm release ${namespacedName(release)}`;
  if (!record) return `${subject} is not installed, and no leftover is in the way of an install.`;
  const { revision, status } = recordLabelsOf(record);
  if (!state) return `${subject} is ${status} at revision ${revision}, and no operation is under way.`;
  const where = state.hook ? `, at its ${state.hook.event} hook ${describeRef(state.hook.ref)}` : '';
  return `${subject} failed in revision ${revision}${where}. Helm accepts an upgrade, a rollback or an uninstall.`;
}

function likeliestFirst(a: Verdict, b: Verdict): number {
  return Number(a.confidence === 'possible') - Number(b.confidence === 'possible');
}
