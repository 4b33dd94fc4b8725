import type { Catalogue, FinalizerEntry } from './catalogue.ts';
import children from './data/children.json' with { type: 'json' };
import drainers from './data/drainers.json' with { type: 'json' };
import finalizers from './data/finalizers.json' with { type: 'json' };
import gitOps from './data/git-ops.json' with { type: 'json' };
import history from './data/history.json' with { type: 'json' };
import producers from './data/producers.json' with { type: 'json' };
import references from './data/references.json' with { type: 'json' };

/** What unmoor knows without being told. A test holds the data to the schema of a rules file. */
export const bundledCatalogue: Catalogue = {
  finalizers: finalizers as FinalizerEntry[],
  drainers,
  references,
  children,
  history,
  gitOps,
  producers,
};
