// A controller that backs off says nothing for minutes after a repair, so its last complaint is checked against the cluster.
import type { Graph } from '../graph/graph.ts';
import { needsOf } from '../graph/needs.ts';
import { webhooksOf } from '../graph/webhooks.ts';
import { SECOND } from '../model/duration.ts';
import { lastWriteTo } from '../model/object.ts';
import { describeRef, refTo } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import type { Case } from './case.ts';
import { denialOf, grantOf } from './denials.ts';
import { evidenceAbout } from './evidence.ts';
import { notFoundIn } from './not-found.ts';

const STILL_SAID = 30 * SECOND;

/** What shows that a complaint no longer holds. */
export interface Overruling {
  evidence: Evidence;
  /** When the repair was made, if that shows and was after the complaint. */
  repairedAt?: number;
}

/** `said` is when the complaint was last made. `homes` are the namespaces that the controller runs in. */
export function recheck(
  subject: Case,
  message: string,
  said: number,
  homes: readonly string[],
): Overruling | undefined {
  const { graph } = subject;
  return (
    rightsAreBack(graph, message, said) ??
    objectIsBack(subject, message, said, homes) ??
    webhookIsGone(graph, message, said)
  );
}

function webhookIsGone(graph: Graph, message: string, said: number): Overruling | undefined {
  // One that still fails is another cluster's.
  if (graph.now - said < STILL_SAID) return undefined;
  const name = /(?:failed calling|admission) webhook \\*"([^"\\]+)/.exec(message)?.[1];
  const { webhooks = [], trust } = name ? webhooksOf(graph) : {};
  // A dump may hold only some of them.
  if (trust !== 'certain' || webhooks.some((webhook) => webhook.name === name)) return undefined;
  return { evidence: { source: 'object', text: `this cluster has no webhook ${name} now` } };
}

function rightsAreBack(graph: Graph, message: string, said: number): Overruling | undefined {
  const denial = denialOf(message);
  const grant = denial && grantOf(graph, denial);
  if (!denial || !grant) return undefined;
  const right = `${describeRef(denial.account)} ${denial.verb} ${denial.resource}`;
  const written = Math.max(...grant.map((it) => lastWriteTo(it)));
  const repairedAt = isAfter(written, said) ? written : undefined;
  return { evidence: evidenceAbout(grant[0], `now lets ${right}`, 'rbac'), repairedAt };
}

/** One that was there all along is not the one that the controller misses. */
function objectIsBack(
  { graph, object }: Case,
  message: string,
  said: number,
  homes: readonly string[],
): Overruling | undefined {
  for (const { resource, name, namespace } of notFoundIn(graph, message)) {
    const referred = needsOf(graph, object).find(({ to }) => to.kind === resource.kind && to.name === name)?.to;
    const stated = namespace ?? referred?.namespace;
    for (const home of stated ? [stated] : [object.metadata.namespace, ...homes]) {
      const found = home || !resource.namespaced ? graph.get(refTo(resource, name, home)) : undefined;
      const repairedAt = Date.parse(found?.metadata.creationTimestamp ?? '');
      if (found && isAfter(repairedAt, said))
        return { evidence: evidenceAbout(found, 'has been created since', 'object'), repairedAt };
    }
  }
  return undefined;
}

/** The server cuts its timestamps to whole seconds. */
function isAfter(written: number, said: number): boolean {
  return written + SECOND > said;
}
