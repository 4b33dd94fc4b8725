import { claimRefOf } from '../../graph/claims.ts';
import type { Graph } from '../../graph/graph.ts';
import { builtin } from '../../model/builtins.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Ref } from '../../model/ref.ts';
import type { Contribution } from './situation.ts';

/** Gives a Released volume to the claim that waits for it, unless it has gone to another by then. */
export function rebind(graph: Graph, claim: KubeObject, ref: Ref): Contribution {
  const volume = graph.get(ref, { whole: true });
  const { name, uid } = (volume && claimRefOf(volume)) ?? {};
  if (!name || !uid) return {};
  const reason = 'it is Released, and has the data of an earlier claim';
  return {
    steps: [{ action: 'bind', resource: builtin.claim, object: claim, volume: ref.name, from: { name, uid }, reason }],
  };
}
