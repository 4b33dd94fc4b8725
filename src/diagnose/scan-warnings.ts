// What is no finding, and yet should not go unsaid by a scan that reports no problem.

import type { Graph } from '../graph/graph.ts';
import { builtin } from '../model/builtins.ts';
import { CAP_PREFIX } from '../model/conventions.ts';
import { formatDuration } from '../model/duration.ts';
import { describeObject } from '../model/ref.ts';
import type { Note } from '../model/report.ts';
import { counted } from '../model/wording.ts';
import { DEFAULT_STUCK_AFTER } from './case.ts';
import { type ScanOptions, tooYoung } from './diagnose.ts';
import type { Diagnosis } from './diagnosis.ts';

export function unjudgedDeletions(graph: Graph, diagnoses: readonly Diagnosis[], options: ScanOptions): string[] {
  const young = tooYoung(graph, diagnoses, options);
  const [example] = young;
  if (!example) return [];
  const what = `${counted(young.length, 'deletion')} younger than ${formatDuration(options.stuckAfter ?? DEFAULT_STUCK_AFTER)}`;
  const which = `${young.length > 1 ? 'such as that of' : 'that of'} ${describeObject(example)}`;
  return [`Not judged: ${what}, ${which}. --stuck-after 0s judges every deletion.`];
}

/** Once a runaway has been swept, nothing else shows that its kind is still capped. */
export function standingCaps(graph: Graph, { namespace }: ScanOptions): Note[] {
  return graph
    .list(builtin.resourceQuota, { namespace })
    .objects.filter(({ metadata }) => metadata.name.startsWith(CAP_PREFIX))
    .map((quota) => {
      const { namespace = '', name } = quota.metadata;
      const text = `${describeObject(quota)} still caps a runaway, and refuses wanted objects too. Once the producer is fixed, lift it with`;
      return { text, argv: ['kubectl', 'delete', `quota/${name}`, '-n', namespace] };
    });
}
