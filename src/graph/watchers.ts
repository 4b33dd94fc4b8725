import { builtin } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import { MINUTE, SECOND } from '../model/duration.ts';
import type { KubeObject } from '../model/object.ts';
import { type Resource, resourceName } from '../model/resource.ts';
import type { Graph } from './graph.ts';

/** No controller watches these. Whatever watches everything does: the garbage collector, Argo CD, our own guard. */
const UNUSED_RESOURCE = 'podtemplates';
/** The garbage collector looks for new kinds every 30 seconds. */
const DISCOVERED_AFTER = MINUTE;
const INSTALLED_TOGETHER = 5 * SECOND;

/**
 * How many more clients watch a custom kind than watch every kind. A surplus may be a controller with no Pod. None proves
 * nothing: the metrics may be unreadable, each API server counts only its own clients, and some controllers poll.
 */
export function surplusWatchers(graph: Graph, resource: Resource): number {
  const counts = graph.ask({ op: 'watchers' })?.watchers;
  if (!counts) return 0;
  const definitions = graph.list(builtin.crd).objects;
  const own = definitions.find(({ metadata }) => metadata.name === resourceName(resource));
  const countOf = ({ metadata }: KubeObject): number => counts[metadata.name] ?? 0;
  const createdAt = (crd: KubeObject | undefined): number => Date.parse(crd?.metadata.creationTimestamp ?? '') || 0;

  // The least watched kind shows what tools add that watch all custom kinds. One controller often watches a whole group.
  const strangers = definitions.filter(({ metadata }) => metadata.name.replace(/^[^.]*\./, '') !== resource.group);
  const usual = Math.max(counts[UNUSED_RESOURCE] ?? 0, strangers.length > 0 ? Math.min(...strangers.map(countOf)) : 0);

  // While those tools may not have found a kind yet, the kinds that came with it are the measure.
  const isNew = graph.now - createdAt(own) < DISCOVERED_AFTER;
  const peers = definitions.filter(
    (crd) => isNew && crd !== own && Math.abs(createdAt(crd) - createdAt(own)) <= INSTALLED_TOGETHER,
  );
  const [commonest = usual] = [...groupBy(peers, countOf)]
    .sort(([a, many], [b, more]) => more.length - many.length || a - b)
    .map(([count]) => count);
  return Math.max(0, (counts[resourceName(resource)] ?? 0) - Math.min(usual, commonest));
}
