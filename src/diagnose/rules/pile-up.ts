import type { Graph } from '../../graph/graph.ts';
import { failingConditionOf, lineageOf } from '../../graph/producers.ts';
import { groupBy } from '../../model/collections.ts';
import { type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import { formatCount, listed } from '../../model/wording.ts';
import { kindArg, kubectl, namespaceArgs } from '../advice.ts';
import type { Verdict } from '../diagnosis.ts';
import { stemOf } from '../families.ts';
import { type Pile, pilesAmong } from '../piles.ts';
import { describeCreator, describeFailure, describeGrowth, runaways } from './runaway.ts';

/** The runaways, and then whatever else has piled up. */
export function runawaysAndPileUps(graph: Graph, objects: readonly KubeObject[]): Verdict[] {
  const copies = runaways(graph, objects);
  return [...copies, ...pileUps(graph, objects, copies)];
}

/** Their number is all that speaks against these objects, so the finding is a guess, and comes with no repair. */
export function pileUps(graph: Graph, objects: readonly KubeObject[], copies: readonly Verdict[]): Verdict[] {
  const explained = new Set(copies.flatMap((verdict) => verdict.objects));
  return pilesAmong(graph, objects, explained).map((pile) => verdictOn(graph, pile));
}

function verdictOn(graph: Graph, pile: Pile): Verdict {
  const [oldest] = pile;
  const owner = ownersOf(oldest)[0]?.uid;
  const isOneOwners = owner !== undefined && pile.every((member) => ownersOf(member)[0]?.uid === owner);
  const lineage = (isOneOwners && lineageOf(graph, oldest)) || [];
  const producer = lineage.find(failingConditionOf) ?? lineage.at(-1);
  const stems = [...groupBy(pile, stemOf)].filter(([stem]) => stem).sort(([, a], [, b]) => b.length - a.length);
  const named = stems[0]?.[1].length === pile.length ? ` named ${stems[0][0]}*` : '';
  const commonest = stems.map(([stem, { length }]) => `${stem}* (${formatCount(length)})`);
  const under = producer ? ` under ${describeObject(producer)}` : '';
  const list = ['kubectl', 'get', kindArg(graph, refOf(oldest)), ...namespaceArgs(oldest.metadata.namespace)];
  return {
    cause: 'runaway',
    confidence: 'possible',
    summarise: (what) => `${what}${named} have piled up${under}, and nothing in view accounts for so many`,
    objects: pile,
    culprit: producer && refOf(producer),
    evidence: [
      describeFailure(producer),
      { source: 'likeness' as const, text: describeGrowth(graph, pile) },
      stems.length > 1 ? { source: 'likeness' as const, text: `their names start ${listed(commonest)}` } : undefined,
      describeCreator(oldest),
    ].filter((evidence) => evidence !== undefined),
    advice: [
      {
        summary: 'Have what makes them delete the old ones, with a history limit or a time to live.',
        argv: producer && kubectl(graph, 'describe', refOf(producer)),
      },
      {
        summary: 'They are not proven copies, so no sweep takes them. Choose those that can go, for `unmoor delete`.',
        argv: [...list, '--sort-by=.metadata.creationTimestamp'],
      },
      { summary: 'If they are meant to be this many, list their kind under `history` in a rules file.' },
    ],
  };
}
