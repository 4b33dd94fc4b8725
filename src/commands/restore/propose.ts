import { bundledCatalogue } from '../../catalogue/bundled.ts';
import { identifyCluster } from '../../execute/cluster.ts';
import { Graph } from '../../graph/graph.ts';
import { referencesOf } from '../../graph/references.ts';
import type { RunHeader } from '../../journal/format.ts';
import type { Journal } from '../../journal/journal.ts';
import type { KubeClient } from '../../kube/api.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import { isRecord, recordsAt } from '../../model/fields.ts';
import { type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { describeKinds, describeObject, nameKeyOf, type Ref } from '../../model/ref.ts';
import { asServedKind } from '../../model/resource.ts';
import type { Spared } from '../../model/step.ts';
import { counted, listed } from '../../model/wording.ts';
import { fatesOf } from '../../plan/restore/fate.ts';
import { neededBy } from '../../plan/restore/pick.ts';
import { planRestore, type RestorePlan } from '../../plan/restore/plan.ts';
import type { Saved } from '../../plan/restore/run.ts';
import { isContent, isSnapshot } from '../../plan/restore/snapshots.ts';
import { kindKey } from '../../snapshot/kinds.ts';
import { Snapshot } from '../../snapshot/snapshot.ts';
import { DELETE_COMMAND, RECENT_TEARDOWNS } from '../delete/earlier-runs.ts';
import { checkChoice, chooseObjects, type ObjectChoice } from './choose-objects.ts';
import { chooseRun, foreignness } from './choose-run.ts';
import { withHelmRepairsUndone } from './helm-repairs.ts';
import { readLive } from './read-live.ts';

/** Reads a run and the cluster, and plans what brings the run's objects back. It writes nothing. */
export async function proposeRestore(
  client: KubeClient,
  journal: Journal,
  name: string | undefined,
  wanted: ObjectChoice,
): Promise<RestorePlan & { run: string }> {
  const choice = await chooseRun(journal, name);
  const { run, cluster, command, startedAt } = choice.header;
  const here = await identifyCluster(client);
  const { objects: all, damagedLines } = await journal.read(run, { keep: withoutPayload });
  const graph = await graphOfKinds(client, all);
  checkChoice(graph, run, all, wanted);
  const choose = (saved: readonly Saved[]): Saved[] => chooseObjects(graph, saved, wanted);
  const objects = choose(all);

  const foreign = foreignness(choice, here);
  if (foreign) {
    const spared = objects.map(
      ({ object }): Spared => ({ action: 'recreate', object, reason: 'from another cluster' }),
    );
    return { run, plan: { waves: [], spared }, warnings: [foreign], blocked: true };
  }

  const present = await readLive(client, journal, objects);
  const targetsOf = (object: KubeObject): Ref[] => referencesOf(graph, object).map(({ to }) => to);
  const planned = planRestore(present, bundledCatalogue, targetsOf);
  const needed = await readLive(client, journal, neededBy(all, objects, targetsOf));
  const lacking = [...fatesOf(needed)].flatMap(([{ object }, { type }]) => (type === 'recreate' ? object : []));
  const { plan, warnings, blocked } =
    command === 'fix' ? await withHelmRepairsUndone(client, journal, present.saved, planned) : planned;

  // A note that cannot be read is worth a warning, and no reason to leave objects lost.
  const unfinished = await journal.unfinished(here).then(
    (operations) =>
      operations
        .filter((operation) => operation.run === run)
        .map(({ object }) => `Run ${command} again on ${describeObject(object)} to re-attach its dependents.`),
    (error: unknown) => [messageOf(error)],
  );
  const remainders = await leftToEarlierTries(client, journal, choice.header, objects, choose);
  const isPicked = Boolean(wanted.targets?.length || wanted.selector);
  const others = all.length - objects.length;
  const remarks = [
    name === undefined && `This is the latest run, ${run}: ${command}, at ${startedAt}.`,
    others > 0 &&
      `The run also holds ${counted(others, 'object')} ${isPicked ? 'that you did not pick' : `outside ${wanted.namespace}`}.`,
    lacking.length > 0 &&
      `What comes back refers to ${listed(lacking.map(describeObject), 10)}, which the run removed too. Pick that as well, or it stays away.`,
    !(cluster.uid && here.uid) && `Only its address ties run ${run} to this cluster: kube-system could not be read.`,
    damagedLines.length > 0 && `${journal.fileOf(run)} is damaged at line ${listed(damagedLines.map(String))}.`,
  ].filter((remark) => remark !== false);
  return {
    run,
    plan,
    blocked: blocked || damagedLines.length > 0 || remainders.length > 0,
    warnings: [...remarks, ...unfinished, ...remainders, ...warnings],
  };
}

/** A teardown that was run again is in several runs, and the later ones lack what had gone by then. */
async function leftToEarlierTries(
  client: KubeClient,
  journal: Journal,
  header: RunHeader,
  objects: readonly Saved[],
  choose: (saved: readonly Saved[]) => Saved[],
): Promise<string[]> {
  const uids = new Set(objects.map(({ object }) => object.metadata.uid));
  const names = new Set(objects.map(({ object }) => nameKeyOf(object)));
  const tries = header.command === DELETE_COMMAND ? await journal.runsOf(DELETE_COMMAND, header.cluster) : [];
  const before = tries.slice(tries.indexOf(header.run) + 1).slice(0, RECENT_TEARDOWNS);
  const warnings: string[] = [];
  for (const run of before.toReversed()) {
    const earlier = choose((await journal.read(run, { keep: withoutPayload })).objects);
    if (!earlier.some(({ intent, object }) => intent === 'delete' && uids.has(object.metadata.uid))) continue;
    const fates = fatesOf(await readLive(client, journal, earlier));
    const missing = [...fates].flatMap(([{ object }, { type }]) =>
      type === 'recreate' && !names.has(nameKeyOf(object)) ? object : [],
    );
    if (missing.length > 0)
      warnings.push(
        `Not as it was: an earlier try at this deletion removed ${describeKinds(missing)}. Restore run ${run} too, and first if you can.`,
      );
  }
  return warnings;
}

/** It knows kinds and no objects. A target or a reference may name one that only the run's own CRDs will bring back. */
async function graphOfKinds(client: KubeClient, saved: readonly Saved[]): Promise<Graph> {
  const { resources, unavailable } = await client.discover();
  const own = saved.map(({ resource }) => asServedKind(resource, { verbs: ['list', 'delete'] }));
  const discovery = { resources: uniqueBy([...resources, ...own], kindKey), unavailable };
  return new Graph(new Snapshot({ source: 'dump' }, Date.now(), discovery), bundledCatalogue);
}

/** Planning needs none of the bulk. Each object is read from the journal again when its turn comes. */
function withoutPayload(object: KubeObject): KubeObject {
  // The plan rewrites these.
  if (isSnapshot(object) || isContent(object)) return object;
  const { apiVersion, kind, type } = object;
  const { [LAST_APPLIED]: _, ...annotations } = object.metadata.annotations ?? {};
  const metadata = { ...object.metadata, managedFields: undefined, annotations };
  if (isKind(object, builtin.crd) && isRecord(object.spec)) {
    const versions = recordsAt(object, 'spec.versions').map(({ name, served }) => ({ name, served }));
    return { apiVersion, kind, metadata, spec: { ...object.spec, versions } };
  }
  return isKind(object, builtin.secret, builtin.configMap)
    ? { apiVersion, kind, metadata, type }
    : { ...object, metadata };
}
