import { compareText, uniqueBy } from '../model/collections.ts';
import type { Gap } from '../model/report.ts';
import { resourceName } from '../model/resource.ts';
import type { Answer, Read } from '../snapshot/reads.ts';
import { askedForEverything } from './contents.ts';
import type { Graph } from './graph.ts';

/** What the questions put to this graph needed and did not get. `unread` is why the wanted reads were not made. */
export function gapsOf(graph: Graph, unread: string): Gap[] {
  const gap = ({ read, failure }: Answer): Gap => ({
    resource: resourceOf(graph, read),
    type: failure?.status === 403 ? 'forbidden' : 'failed',
    reason: failure?.message ?? unread,
    ...(read.namespace ? { namespace: read.namespace } : {}),
  });
  const deadGroups = askedForEverything(graph) ? graph.kinds.discovery.unavailable : [];
  const gaps = [
    ...deadGroups.map(({ apiVersion, reason }): Gap => ({ resource: apiVersion, type: 'failed', reason })),
    ...[...graph.failures].map(gap),
    ...[...graph.wanted.values()]
      // Few may read the server's metrics, and they could only have added a doubt.
      .filter((read) => read.op !== 'watchers' && !isSecondLook(graph, read))
      .map((read): Gap => ({ resource: resourceOf(graph, read), type: 'unread', reason: unread })),
  ];
  return uniqueBy(gaps, gapKey).sort((a, b) => compareText(gapKey(a), gapKey(b)));
}

export function gapKey({ resource, namespace }: Gap): string {
  return `${resource} ${namespace ?? ''}`;
}

/** A read that would only have confirmed what is known. */
function isSecondLook(graph: Graph, read: Read): boolean {
  const entry = read.op === 'get' && graph.snapshot.entry(read.kind, read.namespace, read.name);
  return entry ? entry.whole || !read.whole : false;
}

function resourceOf(graph: Graph, read: Read): string {
  if (read.op === 'logs') return 'pods/log';
  if (read.op === 'watchers') return 'metrics';
  if (read.op === 'access') return 'subjectaccessreviews.authorization.k8s.io';
  const resource = graph.kinds.get(read.kind);
  const name = resource ? resourceName(resource) : read.kind;
  return read.op === 'probe' ? `${name} (dry run)` : name;
}
