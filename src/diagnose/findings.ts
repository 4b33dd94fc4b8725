import type { Graph } from '../graph/graph.ts';
import { builtin } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import { isHold } from '../model/conventions.ts';
import { describeKinds, describeRef, groupKindOf, type Ref, refOf, refTo } from '../model/ref.ts';
import type { Repair } from '../model/repair.ts';
import type { Finding, Remedy } from '../model/report.ts';
import { formatCount, listed } from '../model/wording.ts';
import { keepCommand, kindArg, namespaceArgs } from './advice.ts';
import { deletionRequestedAt } from './case.ts';
import type { Advice, Diagnosis } from './diagnosis.ts';
import { fixTargetArgs } from './fix-targets.ts';
import { membersOf } from './merge.ts';
import { joinSameCause } from './same-cause.ts';

/** Beyond this many findings that differ only in their culprit, the reader is better served by one. */
const MOST_ALIKE = 10;

/** Diagnoses in the report's public form. */
export function toFindings(graph: Graph, diagnoses: readonly Diagnosis[]): Finding[] {
  return foldAlike(diagnoses).map((diagnosis) => toFinding(graph, diagnosis));
}

/** One diagnosis for each problem that a report shows. */
export function foldAlike(given: readonly Diagnosis[]): Diagnosis[] {
  const diagnoses = joinSameCause(given);
  // One command has to repair all that is folded.
  const remedyOf = ({ repair }: Advice): unknown =>
    repair?.type === 'release' || repair?.type === 'helm-release' ? repair : repair?.type;
  const keyOf = ({ cause, finalizer, culprit, objects, advice }: Diagnosis): string =>
    JSON.stringify([cause, finalizer, culprit?.kind, groupKindOf(objects[0]), advice.map(remedyOf)]);
  const alike = groupBy(diagnoses, keyOf);
  return diagnoses.flatMap((diagnosis) => {
    const group = alike.get(keyOf(diagnosis)) ?? [];
    if (group.length <= MOST_ALIKE) return diagnosis;
    return diagnosis === group[0] ? fold(diagnosis, group) : [];
  });
}

function fold(first: Diagnosis, group: readonly Diagnosis[]): Diagnosis {
  const [, ...others] = new Set(group.flatMap(({ objects }) => objects));
  const culprits = group.flatMap(({ culprit }) => (culprit ? describeRef(culprit) : []));
  const summary = first.summarise(describeKinds(first.objects));
  return {
    ...first,
    objects: [first.objects[0], ...others],
    members: group.flatMap(membersOf),
    summarise: () => `${summary}; and ${formatCount(group.length - 1)} more cases like it`,
    evidence: [
      ...first.evidence,
      ...(culprits.length > 0 ? [{ source: 'group' as const, text: `the culprits are ${listed(culprits)}` }] : []),
    ],
  };
}

function toFinding(graph: Graph, diagnosis: Diagnosis): Finding {
  const { cause, confidence, objects, culprit, finalizer, finalizers, chain, evidence } = diagnosis;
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
    ...(finalizers && { finalizers }),
    ...(chain.length > 0 && { chain: chain.map(refOf) }),
    ...(since > 0 && { since: new Date(since).toISOString() }),
    evidence,
    remedies: diagnosis.advice.map((advice) => toRemedy(graph, diagnosis, advice)),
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

/** It repairs every member of the diagnosis. */
function commandFor(graph: Graph, diagnosis: Diagnosis, repair: Repair): string[] {
  const { objects } = diagnosis;
  const [first] = objects;
  const members = membersOf(diagnosis).filter(
    ({ finalizer }) => repair.type !== 'release' || (finalizer ?? repair.finalizer) === repair.finalizer,
  );
  const fix = (targetsOf: (member: Diagnosis) => Ref[], ...flags: string[]): string[] => [
    'unmoor',
    'fix',
    ...fixTargetArgs(graph, members.flatMap(targetsOf)),
    ...flags,
  ];
  const { namespace } = first.metadata;
  const scope =
    namespace && objects.every(({ metadata }) => metadata.namespace === namespace) ? namespaceArgs(namespace) : ['-A'];
  switch (repair.type) {
    case 'release':
      if (isHold(repair.finalizer) && repair.proven) return fix(rootsOf);
      return repair.proven && repair.loss !== 'data'
        ? fix(rootsOf, '--force')
        : fix((it) => (it.releaseFrom ? [refOf(it.releaseFrom)] : rootsOf(it)), '--finalizer', repair.finalizer);
    case 'keep':
      return keepCommand(graph, refOf(first));
    case 'helm-release':
      return ['unmoor', 'fix', '--helm-release', repair.name, ...namespaceArgs(repair.namespace)];
    case 'recover-namespace':
      return fix((it) => [refTo(builtin.namespace, it.objects[0].metadata.namespace ?? repair.namespace)]);
    case 'remove-orphans':
      return ['unmoor', 'sweep', ...scope];
    case 'adopt':
      return ['unmoor', 'sweep', ...scope, '--adopt'];
    case 'remove-copies':
      return ['unmoor', 'sweep', ...scope, '--duplicates', kindArg(graph, refOf(first))];
    case 'cap':
      return fix(({ culprit, objects: [copy] }) => [
        culprit && culprit.namespace === copy.metadata.namespace ? culprit : refOf(copy),
      ]);
    case 'scale-up':
    case 'remove-webhook':
    case 'remove-api-service':
    case 'remove-finished-pod':
    case 'unblock-owner':
    case 'bind':
    case 'restore':
      return fix(rootsOf);
  }
}

function rootsOf({ chain: [root], objects }: Diagnosis): Ref[] {
  return (root ? [root] : objects).map(refOf);
}
