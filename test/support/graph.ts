import { bundledCatalogue } from '../../src/catalogue/bundled.ts';
import { Graph } from '../../src/graph/graph.ts';
import { inferKinds } from '../../src/read/inferred-kinds.ts';
import { kindKey } from '../../src/snapshot/kinds.ts';
import { Snapshot } from '../../src/snapshot/snapshot.ts';

/** A graph in which every kind has been listed whole, but for those in `forbidden`. */
export function graphOf(objects, { catalogue = bundledCatalogue, forbidden = [], answers = [] } = {}) {
  const resources = inferKinds(objects);
  const snapshot = new Snapshot({ source: 'cluster', server: 'nowhere' }, 0, { resources, unavailable: [] });
  for (const each of objects) if (!forbidden.includes(each.kind)) snapshot.put(each, true);
  for (const resource of resources) {
    const failure = forbidden.includes(resource.kind) ? { status: 403, message: 'forbidden' } : undefined;
    snapshot.record({ read: { op: 'list', kind: kindKey(resource), whole: true }, round: 1, failure });
  }
  for (const answer of answers) snapshot.record({ round: 1, ...answer });
  return new Graph(snapshot, catalogue);
}
