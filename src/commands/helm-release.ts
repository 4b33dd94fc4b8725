// What `why` and `fix` share when their target is a Helm release.
import { DEFAULT_STUCK_AFTER } from '../diagnose/case.ts';
import { type Leftovers, leftoversAmong } from '../diagnose/helm/leftovers.ts';
import { diagnoseRelease } from '../diagnose/helm/release.ts';
import { everything } from '../graph/contents.ts';
import type { Graph } from '../graph/graph.ts';
import { latestAmong, latestRecords } from '../graph/helm.ts';
import { UnmoorError, UsageError } from '../model/errors.ts';
import { checkReleaseName, type ReleaseName, recordLabelsOf, releaseMarkedOn } from '../model/helm.ts';
import { checkNamespace } from '../model/namespace.ts';
import type { Ref } from '../model/ref.ts';
import type { Draft } from '../model/report.ts';
import { listed } from '../model/wording.ts';
import type { Inspector } from '../read/inspector.ts';
import { draftOf } from './findings.ts';

export async function whyHelmRelease(
  inspector: Inspector,
  {
    helmRelease = '',
    target = [],
    stuckAfter = DEFAULT_STUCK_AFTER,
  }: { helmRelease?: string; target?: string[]; stuckAfter?: number },
  namespace: string | undefined,
): Promise<Draft> {
  if (target.length > 0) throw new UsageError('why takes an object or --helm-release, not both');
  const release = releaseCalled(inspector, helmRelease, namespace);
  const { result, ...outcome } = await inspector.ask((graph) => diagnoseRelease(graph, release, stuckAfter));
  if (result.isNowhere) throw await noSuchRelease(inspector, release);
  const draft = await draftOf({ ...outcome, result: result.diagnoses });
  return { ...draft, target: refToRelease(release), warnings: result.notes };
}

/** For a report's `target`. A release is no object, and may have no record. */
export function refToRelease({ namespace, name }: ReleaseName): Ref {
  return { kind: 'Helm release', namespace, name };
}

/** A file has no current namespace, so a name given without one is looked for in all of them. */
export function releaseCalled({ snapshot }: Inspector, name: string, namespace: string | undefined): ReleaseName {
  checkReleaseName(name);
  if (namespace) checkNamespace(namespace);
  if (namespace) return { namespace, name };
  const objects = snapshot.allEntries().map(({ object }) => object);
  const [recorded = [], marked = []] = [latestAmong(objects).map(recordLabelsOf), objects.map(releaseMarkedOn)].map(
    (releases) => [...new Set(releases.flatMap((it) => (it?.name === name ? it.namespace : [])))],
  );
  const homes = recorded.length > 0 ? recorded : marked;
  if (homes.length > 1) throw new UsageError(`there is a Helm release ${name} in ${listed(homes)}; choose one with -n`);
  return { namespace: homes[0] ?? 'default', name };
}

export async function noSuchRelease(inspector: Inspector, { namespace, name }: ReleaseName): Promise<UnmoorError> {
  const { objects } = (await inspector.ask(latestRecords)).result;
  const homes = objects.map(recordLabelsOf).flatMap((it) => (it.name === name ? it.namespace : []));
  const namesakes = (graph: Graph): Leftovers[] =>
    leftoversAmong(
      graph,
      everything(graph).objects.filter((it) => releaseMarkedOn(it)?.name === name),
    );
  const former = (await inspector.ask(namesakes)).result.map(({ of }) => of.namespace);
  const left = former.length > 0 ? `; one in ${listed(former)} is gone, and has left objects` : '';
  const hint =
    homes.length > 0
      ? `; there is one in ${listed(homes)}`
      : ". If its install was refused, give Helm's output with --logs";
  const where = inspector.isLive ? '' : ' of the input';
  return new UnmoorError(
    'not-found',
    `there is no Helm release ${name} in namespace ${namespace}${where}${left}${hint}`,
  );
}
