import type { Graph } from '../../graph/graph.ts';
import { hasCleanup, isCustom, isExtension, isWorkload } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import type { KubeObject } from '../../model/object.ts';

/**
 * The order where no constraint speaks. It covers what the graph cannot show: every cleanup runs before any workload
 * stops, whichever of them serves it, and with every Secret and right still there, whichever of them it reads.
 */
export const STAGES = {
  obstacle: 'its backend does not answer, so it blocks the other deletions',
  cleanup: 'while its controller runs, and all that it may need exists',
  custom: 'before the workloads',
  extension: 'before the workloads',
  workload: undefined,
  passive: undefined,
  definition: 'once it is empty',
  namespace: 'once it is empty',
  record: 'last, so that an interrupted run can be finished',
} as const;

export type Stage = keyof typeof STAGES;

const ORDER = Object.keys(STAGES);

export function rankOf(stage: Stage): number {
  return ORDER.indexOf(stage);
}

export function stageOf(graph: Graph, object: KubeObject): Stage {
  if (isKind(object, builtin.namespace)) return 'namespace';
  if (isKind(object, builtin.crd)) return 'definition';
  if (hasCleanup(graph, object)) return 'cleanup';
  if (isCustom(object)) return 'custom';
  if (isExtension(object)) return 'extension';
  return isWorkload(object) ? 'workload' : 'passive';
}
