// What apply asks of the diagnosis engine. Most runs ask nothing, so the engine is loaded on demand.

import type { KubeObject } from '../model/object.ts';
import { refOf } from '../model/ref.ts';
import type { Finding } from '../model/report.ts';
import type { Inspector } from '../read/inspector.ts';
import { publish } from '../report/publish.ts';
import type { Context } from './context.ts';
import type { Located } from './decision.ts';

/** The objects that name this one as an owner, as of now. Not `complete` if some kind could not be listed. */
export async function findDependents(
  owner: KubeObject,
  context: Context,
): Promise<{ dependents: Located[]; complete: boolean }> {
  const { dependentsOf } = await import('../graph/owners.ts');
  const { result, gaps, graph } = await (await inspect(context)).ask((graph) => dependentsOf(graph, owner));
  context.lookups.gaps.push(...gaps);
  const dependents = result.objects.flatMap((object) => {
    const resource = graph.resourceOf(object);
    return resource ? { resource, object } : [];
  });
  return { dependents, complete: result.trust !== undefined && gaps.length === 0 };
}

/** Undefined for an object that is stored as its own kind. */
export async function whyOnlyAView(object: KubeObject, context: Context): Promise<string | undefined> {
  const contents = await import('../graph/contents.ts');
  return (await (await inspect(context)).ask((graph) => contents.whyOnlyAView(graph, object))).result;
}

/** What `why` would say about an object that is being deleted. */
export async function explainDeletion(object: KubeObject, context: Context): Promise<Finding[]> {
  const [{ diagnoseTarget }, { findingsOf }] = await Promise.all([
    import('../diagnose/target.ts'),
    import('../commands/findings.ts'),
  ]);
  const outcome = await (await inspect(context)).ask((graph) => diagnoseTarget(graph, refOf(object)) ?? []);
  context.lookups.gaps.push(...outcome.gaps);
  return publish(
    { findings: await findingsOf(outcome.inspector, outcome.result), gaps: [] },
    context.options.connectionArgs,
  ).findings;
}

async function inspect({ client, catalogue }: Context): Promise<Inspector> {
  const { Inspector } = await import('../read/inspector.ts');
  return Inspector.live(client, { catalogue });
}
