import type { Graph } from '../graph/graph.ts';
import { groupBy } from '../model/collections.ts';
import { isHold } from '../model/conventions.ts';
import type { KubeObject } from '../model/object.ts';
import { describeKinds, describeRef, groupKindOf, refOf } from '../model/ref.ts';
import type { Repair } from '../model/repair.ts';
import type { Finding, Remedy } from '../model/report.ts';
import { formatCount, listed } from '../model/wording.ts';
import { kindArg, namespaceArgs, targetArgs } from './advice.ts';
import { deletionRequestedAt } from './case.ts';
import type { Advice, Diagnosis } from './diagnosis.ts';

/** Beyond this many findings that differ only in their culprit, the reader is better served by one. */
const MOST_ALIKE = 10;

/** Diagnoses in the report's public form. */
export function toFindings(graph: Graph, diagnoses: readonly Diagnosis[]): Finding[] {
  const alike = groupBy(
    diagnoses,
    ({ cause, finalizer, culprit, objects }) => `${cause} ${finalizer} ${culprit?.kind} ${groupKindOf(objects[0])}`,
  );
  const folded = new Map(
    [...alike.values()].filter(({ length }) => length > MOST_ALIKE).map((group) => [group[0], group]),
  );
  const hidden = new Set([...folded.values()].flatMap((group) => group.slice(1)));
  return diagnoses
    .filter((diagnosis) => !hidden.has(diagnosis))
    .map((diagnosis) => {
      const finding = toFinding(graph, diagnosis);
      const group = folded.get(diagnosis);
      return group ? fold(finding, group) : finding;
    });
}

function toFinding(graph: Graph, diagnosis: Diagnosis): Finding {
  const { cause, confidence, objects, culprit, finalizer, chain, evidence } = diagnosis;
  const since = deletionRequestedAt(objects[0]);
  return {
    cause,
    confidence,
    summary: diagnosis.summarise(describeKinds(objects)),
    object: refOf(objects[0]),
    count: objects.length,
    objects: objects.map(refOf),
    ...(culprit && { culprit }),
    ...(finalizer && { finalizer }),
    ...(chain.length > 0 && { chain: chain.map(refOf) }),
    ...(since > 0 && { since: new Date(since).toISOString() }),
    evidence,
    remedies: diagnosis.advice.map((advice) => toRemedy(graph, diagnosis, advice)),
  };
}

function fold(finding: Finding, group: readonly Diagnosis[]): Finding {
  const objects = [...new Set(group.flatMap((diagnosis) => diagnosis.objects))].map(refOf);
  const culprits = group.flatMap(({ culprit }) => (culprit ? describeRef(culprit) : []));
  return {
    ...finding,
    count: objects.length,
    objects,
    summary: `${finding.summary}; and ${formatCount(group.length - 1)} more cases like it`,
    evidence: [
      ...finding.evidence,
      ...(culprits.length > 0 ? [{ source: 'group' as const, text: `the culprits are ${listed(culprits)}` }] : []),
    ],
  };
}

function toRemedy(graph: Graph, diagnosis: Diagnosis, { summary, repair, argv, leaks, impact }: Advice): Remedy {
  const words = argv ?? (repair && commandFor(graph, diagnosis, repair));
  return {
    summary,
    ...(repair && { repair }),
    ...(words && { argv: words }),
    ...(leaks?.length ? { leaks } : {}),
    ...(impact?.length ? { impact } : {}),
  };
}

function commandFor(graph: Graph, { objects, chain, culprit }: Diagnosis, repair: Repair): string[] {
  const [first] = objects;
  const fix = (target: KubeObject, ...flags: string[]): string[] => [
    'unmoor',
    'fix',
    ...targetArgs(graph, refOf(target)),
    ...flags,
  ];
  const { namespace } = first.metadata;
  const scope =
    namespace && objects.every(({ metadata }) => metadata.namespace === namespace) ? namespaceArgs(namespace) : ['-A'];
  const root = chain[0] ?? first;
  switch (repair.type) {
    case 'release':
      if (isHold(repair.finalizer) && repair.proven) return fix(root);
      return repair.proven && repair.loss !== 'data'
        ? fix(root, '--force')
        : fix(root, '--finalizer', repair.finalizer);
    case 'keep':
      return fix(first, '--keep');
    case 'recover-namespace':
      return ['unmoor', 'fix', `namespace/${repair.namespace}`];
    case 'remove-orphans':
      return ['unmoor', 'sweep', ...scope];
    case 'adopt':
      return ['unmoor', 'sweep', ...scope, '--adopt'];
    case 'remove-copies':
      return ['unmoor', 'sweep', ...scope, '--duplicates', kindArg(graph, refOf(first))];
    case 'cap':
      return culprit?.namespace === namespace && culprit
        ? ['unmoor', 'fix', ...targetArgs(graph, culprit)]
        : fix(first);
    case 'scale-up':
    case 'remove-webhook':
    case 'remove-api-service':
    case 'remove-finished-pod':
    case 'unblock-owner':
    case 'restore':
      return fix(root);
  }
}
