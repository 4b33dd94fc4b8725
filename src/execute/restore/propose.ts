import { bundledCatalogue } from '../../catalogue/bundled.ts';
import { Graph } from '../../graph/graph.ts';
import { referencesOf } from '../../graph/references.ts';
import type { Journal } from '../../journal/journal.ts';
import type { KubeClient } from '../../kube/api.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, type Ref } from '../../model/ref.ts';
import type { Spared } from '../../model/step.ts';
import { counted, listed } from '../../model/wording.ts';
import { planRestore, type Removed, type RestorePlan } from '../../plan/restore.ts';
import { kindKey } from '../../snapshot/kinds.ts';
import { Snapshot } from '../../snapshot/snapshot.ts';
import { identifyCluster } from '../cluster.ts';
import { nameOf } from '../context.ts';
import { Kinds } from '../kinds.ts';
import { readEach, type Source } from '../read-each.ts';
import { chooseRun, foreignness } from './choose-run.ts';

/** Reads a run and the cluster, and plans what brings the run's objects back. It writes nothing. */
export async function proposeRestore(
  client: KubeClient,
  journal: Journal,
  name?: string,
  namespace?: string,
): Promise<RestorePlan> {
  const choice = await chooseRun(journal, name);
  const { run, cluster, command, startedAt } = choice.header;
  const here = await identifyCluster(client);
  const { objects: all, damagedLines } = await journal.read(run, { keep: withoutPayload });
  const objects = all.filter(({ object }) => namespace === undefined || isWithin(namespace, object));
  if (objects.length === 0 && all.length > 0) throw new UsageError(`run ${run} removed nothing in ${namespace}`);
  const leave = (saved: typeof objects, reason: string): Spared[] =>
    saved.map(({ object }) => ({ action: 'recreate', object, reason }));

  const foreign = foreignness(choice, here);
  if (foreign) {
    return { plan: { waves: [], spared: leave(objects, 'from another cluster') }, warnings: [foreign], blocked: true };
  }

  const removed: Removed[] = objects.filter(({ intent }) => intent !== 'change');
  const edited = objects.filter(({ intent }) => intent === 'change');
  const wanted = removed.map((entry) => ({ ...nameOf(entry), resource: entry.resource, entry }));
  // What cannot be read is planned all the same: a create never overwrites.
  const source = { client, kinds: new Kinds(client) };
  await readEach(source, wanted, {
    metadataOnly: true,
    found: ({ entry }, live) => {
      entry.live = live;
    },
  });
  const { plan, warnings, blocked } = planRestore(
    removed,
    await referenceFinder(client, removed),
    await lostNamespaces(source, removed),
  );

  // A note that cannot be read is worth a warning, and no reason to leave objects lost.
  const reminders = await journal.unfinished(here).then(
    (operations) =>
      operations
        .filter((operation) => operation.run === run)
        .map(({ object }) => `Run ${command} again on ${describeObject(object)} to re-attach its dependents.`),
    (error: unknown) => [messageOf(error)],
  );
  const others = all.length - objects.length;
  return {
    plan: { ...plan, spared: [...(plan.spared ?? []), ...leave(edited, 'edited by that run, not removed')] },
    blocked: blocked || damagedLines.length > 0,
    warnings: [
      ...(name === undefined ? [`This is the latest run, ${run}: ${command}, at ${startedAt}.`] : []),
      ...(others > 0 ? [`The run also holds ${counted(others, 'object')} outside ${namespace}.`] : []),
      ...(cluster.uid && here.uid
        ? []
        : [`Only its address ties run ${run} to this cluster: kube-system could not be read.`]),
      ...(damagedLines.length > 0
        ? [`${journal.fileOf(run)} is damaged at line ${listed(damagedLines.map(String))}.`]
        : []),
      ...reminders,
      ...warnings,
    ],
  };
}

function isWithin(namespace: string, object: KubeObject): boolean {
  return (isKind(object, builtin.namespace) ? object.metadata.name : object.metadata.namespace) === namespace;
}

/** A namespace goes by itself once `fix` has cleared it, so no run holds it. One that cannot be read is not lost. */
async function lostNamespaces(source: Source, removed: Removed[]): Promise<Set<string>> {
  const needed = new Set(removed.flatMap(({ object }) => object.metadata.namespace ?? []));
  for (const { object } of removed) if (isKind(object, builtin.namespace)) needed.delete(object.metadata.name);
  const lost = new Set<string>();
  const wanted = [...needed].map((name) => ({ resource: builtin.namespace, name }));
  await readEach(source, wanted, {
    metadataOnly: true,
    found: ({ name }, live) => {
      if (!live) lost.add(name);
    },
  });
  return lost;
}

/** A reference by convention names a kind, which may be one that only the run's own CRDs will bring back. */
async function referenceFinder(client: KubeClient, removed: Removed[]): Promise<(object: KubeObject) => Ref[]> {
  const { resources, unavailable } = await client.discover();
  const own = uniqueBy(removed, ({ resource }) => kindKey(resource)).map(({ resource }) => ({
    ...resource,
    versions: [resource.version],
    singular: resource.kind.toLowerCase(),
    shortNames: [],
    verbs: ['list', 'delete'],
    subresources: [],
  }));
  const discovery = { resources: uniqueBy([...resources, ...own], kindKey), unavailable };
  const graph = new Graph(new Snapshot({ source: 'dump' }, Date.now(), discovery), bundledCatalogue);
  return (object) => referencesOf(graph, object).map(({ to }) => to);
}

/** Planning needs none of the bulk. Each object is read from the journal again when its turn comes. */
function withoutPayload(object: KubeObject): KubeObject {
  const { apiVersion, kind } = object;
  const metadata = { ...object.metadata, managedFields: undefined, annotations: undefined };
  const isBulky = [builtin.secret, builtin.configMap, builtin.crd].some((resource) => isKind(object, resource));
  return isBulky ? { apiVersion, kind, metadata } : { ...object, metadata };
}
