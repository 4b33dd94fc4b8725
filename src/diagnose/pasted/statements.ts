// Errors, log entries and complaints that are about no object that the input shows to be terminating.

import type { Graph } from '../../graph/graph.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import { type Statement, UNKNOWN_API_VERSION, UNKNOWN_KIND, UNNAMED } from '../../model/excerpt.ts';
import { stringAt } from '../../model/fields.ts';
import type { LogRecord } from '../../model/log.ts';
import { isTerminating } from '../../model/object.ts';
import { describeRef, type Ref, refTo } from '../../model/ref.ts';
import { concerning, type Finding } from '../../model/report.ts';
import { apiVersionOf } from '../../model/resource.ts';
import { counted } from '../../model/wording.ts';
import { impersonating, quote } from '../advice.ts';
import { classifyRemark, isAboutDeletion } from '../classify-message.ts';
import { denialOf } from '../denials.ts';
import { isFailure, textOf } from '../logs.ts';
import { mentionOf } from '../mentions.ts';
import { notFoundIn } from '../not-found.ts';
import { isNoise } from '../symptoms.ts';
import { complaintsInDoubt, lookAt } from './excerpts.ts';
import { type Reading, readMessage } from './messages.ts';

const SOMETHING: Ref = { kind: UNKNOWN_KIND, name: UNNAMED };
const MOST_APART = 5;

/** klog's header, a word of Kubernetes, or a namespace and a name. */
const OF_CLUSTER =
  /^[IWEF]\d{4} |\b(reconcil|finaliz|kube|namespace|controller|pods?\b|k8s|the server could not find)|[[=][a-z\d-]+\/[a-z\d.-]+(\]| |$)/i;

/** Whether a program that works with Kubernetes wrote it. Any other may fail to delete something too. */
export function isOfCluster({ line }: LogRecord): boolean {
  return OF_CLUSTER.test(line);
}

/** `known` are the findings of the rules, which have also judged the logs of all that is terminating. */
export function findingsInStatements(graph: Graph, known: readonly Finding[]): Finding[] {
  const leaving = graph.snapshot.allEntries().flatMap(({ object }) => (isTerminating(object) ? object : []));
  const explained = new Set(known.flatMap(({ objects }) => objects.map(describeRef)));
  const records = graph.snapshot.suppliedLogs;
  const lastWords = new Set(new Map(records.map((it) => [`${it.fields.namespace}/${it.fields.name}`, it])).values());
  // A wait is a part of many a deletion that goes well, and counts only if nothing came after it.
  const isHeldUp = (record: LogRecord): boolean =>
    lastWords.has(record) && isAboutDeletion(record.message) && classifyRemark(record.message) !== 'activity';
  const logged = records
    .filter((record) => (isFailure(record) || isHeldUp(record)) && isOfCluster(record) && !isNoise(textOf(record)))
    .filter((record) => !leaving.some((object) => mentionOf(record, object, graph.kinds)));
  const statements = [
    ...(graph.snapshot.pasted?.statements ?? []),
    ...logged.toReversed().map((it) => statementOf(graph, it)),
    ...complaintsInDoubt(graph).filter(({ subject }) => !subject || !explained.has(describeRef(subject))),
  ];
  const distinct = uniqueBy(statements, ({ text, subject = SOMETHING }) => `${describeRef(subject)} ${text}`);
  const read = distinct.map((statement) => ({ statement, reading: readStatement(graph, statement) }));
  // A controller logs one trouble for many objects, and in many words for one.
  const groups = groupBy(read, ({ reading }) => `${reading.cause} ${reading.summary}`);
  return [...groups.values()].map(([{ statement, reading }, ...others]) => {
    const { cause, confidence, summary, culprit, settle } = reading;
    const subjectOf = (it: (typeof read)[number]): Ref => {
      const [said, asked] = [it.reading.subject, it.statement.subject];
      return (said?.name === asked?.name ? asked : undefined) ?? said ?? asked ?? culprit ?? SOMETHING;
    };
    const object = subjectOf({ statement, reading });
    const [, ...rest] = uniqueBy([object, ...others.map(subjectOf)], describeRef);
    const evidence = [{ source: statement.source, text: quote(statement.text) }];
    const remedies = [settle ?? lookAt(graph, object)];
    return {
      cause,
      confidence,
      summary,
      ...concerning([object, ...rest]),
      ...(culprit && { culprit }),
      evidence,
      remedies,
    };
  });
}

/** A long log has hundreds of wordings. Past the first few, those of one cause are one finding, with all their evidence. */
export function condensed(findings: readonly Finding[]): Finding[] {
  const rest = [...groupBy(findings.slice(MOST_APART), ({ cause }) => cause).values()].map((alike): Finding => {
    const [first] = alike;
    if (alike.length === 1) return first;
    const objects = uniqueBy(
      alike.flatMap((it) => it.objects),
      describeRef,
    );
    const summary = `${first.summary}; and ${counted(alike.length - 1, 'more error')} of this sort`;
    return { ...first, summary, objects, count: objects.length, evidence: alike.flatMap((it) => it.evidence) };
  });
  return [...findings.slice(0, MOST_APART), ...rest];
}

function statementOf(graph: Graph, record: LogRecord): Statement {
  const [, home, tag] = /^\[([a-z\d-]+)\/([a-z\d.-]+)\]/.exec(record.message) ?? [];
  const field = (key: string): string | undefined => stringAt(record.fields, key);
  const [name = tag, namespace = home, kind] = ['name', 'namespace', 'controllerKind'].map(field);
  // A controller is named for its kind, unless its author says otherwise.
  const [known] = graph.kinds.named(kind ?? field('controller') ?? '');
  const apiVersion = known ? apiVersionOf(known) : UNKNOWN_API_VERSION;
  const subject = { apiVersion, kind: known?.kind ?? kind ?? UNKNOWN_KIND, name: name ?? UNNAMED };
  return { source: 'log', text: textOf(record), subject: namespace ? { ...subject, namespace } : subject };
}

function readStatement(
  graph: Graph,
  { source, text, subject, isOfDeletion: isAsked, isStillListed }: Statement,
): Reading {
  const isOfDeletion = isAsked || (source !== 'output' && isAboutDeletion(text));
  const exact = readMessage(text, isOfDeletion);
  if (exact) return exact;
  const said = `"${quote(text)}"`;
  const possible = { confidence: 'possible' } as const;
  if (isStillListed && subject) {
    const summary = `${describeRef(subject)} was deleted, and later output still shows one of that name`;
    return { ...possible, cause: 'unknown', summary };
  }
  if (source === 'output') return { ...possible, cause: 'unknown', summary: `A deletion failed: ${said}` };
  const denial = denialOf(text);
  if (denial) {
    const { account, verb, resource, group, namespace } = denial;
    const [plural, subresource] = resource.split('/');
    const where = [
      ...(subresource ? [`--subresource=${subresource}`] : []),
      ...(namespace ? ['-n', namespace] : ['-A']),
    ];
    const type = [plural, group].filter(Boolean).join('.');
    const argv = ['kubectl', 'auth', 'can-i', verb, type, ...where, impersonating(account)];
    const summary = `${describeRef(account)} was not allowed to ${verb} ${resource}`;
    const settle = { summary: 'See whether that still holds.', argv };
    return { ...possible, cause: 'controller-forbidden', summary, culprit: account, settle };
  }
  if (!isOfDeletion)
    return {
      ...possible,
      cause: 'unknown',
      summary: `A controller fails, and the input does not show whether at a deletion: ${said}`,
    };
  const missing = notFoundIn(graph, text).find(({ mayBeForeign, name }) => !mayBeForeign && name !== subject?.name);
  if (missing) {
    const culprit = refTo(missing.resource, missing.name, missing.namespace ?? subject?.namespace);
    const summary = `A cleanup does not find ${describeRef(culprit)}`;
    return { ...possible, cause: 'dependency-missing', summary, culprit };
  }
  return classifyRemark(text) === 'wait'
    ? { ...possible, cause: 'unknown', summary: `A controller holds up a deletion: ${said}` }
    : { ...possible, cause: 'cleanup-failing', summary: `A controller fails at a deletion: ${said}` };
}
