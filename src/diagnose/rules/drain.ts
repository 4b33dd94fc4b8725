// What keeps a cordoned or terminating Node from being emptied.

import type { DrainerEntry } from '../../catalogue/catalogue.ts';
import { type Attachment, attachmentsOn } from '../../graph/attachments.ts';
import { drainerOf, isCordoned, markOn, nodeOf, podsToEvict, providerIdOf, taintOf } from '../../graph/drain.ts';
import { budgetsOver, refuses, tryEviction } from '../../graph/evictions.ts';
import type { Graph } from '../../graph/graph.ts';
import type { Edge } from '../../graph/waits-for.ts';
import { isReady } from '../../graph/workloads.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { recordsAt, stringAt } from '../../model/fields.ts';
import { controllerOf, isTerminating, type KubeObject, uidOf } from '../../model/object.ts';
import { describeObject, describeObjects, refOf } from '../../model/ref.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import { kubectl, quote, targetArgs } from '../advice.ts';
import type { Blocker, Verdict } from '../diagnosis.ts';
import { evidenceAbout } from '../evidence.ts';
import type { FinalizerContext } from '../finalizer-context.ts';
import { stillAttached } from './attachment.ts';
import { budgetObstacle, type Obstacle } from './budget.ts';

/** All that is in the way of one drain. */
interface Obstacles {
  verdicts: DrainVerdict[];
  /** The Pods and attachments that have been told to go. */
  leaving: KubeObject[];
  /** What stops only some ways of draining, and is told to whoever asks about the Node. */
  leads: Verdict[];
}

type DrainVerdict = Verdict & Pick<Obstacle, 'since'>;

interface Drain {
  graph: Graph;
  node: KubeObject;
  drainer?: DrainerEntry;
  attachments: Attachment[];
}

const MOST_PODS = 3;
const DRAINING = /drain|evict/i;

/** For a Node that is cordoned, and that nobody has deleted. */
export function drainBlockers(graph: Graph, node: KubeObject): Blocker[] {
  const { verdicts, leaving, leads } = obstaclesOn(graph, node);
  return [...verdicts, ...(leaving.length > 0 ? [{ waitsFor: leaving }] : []), ...leads];
}

/** Every drain waits for a while, so a scan takes only what is not known to be younger than `minAge`. */
export function blockedDrains(graph: Graph, objects: readonly KubeObject[], minAge: number): Verdict[] {
  const isYoung = (time = Number.NaN): boolean => minAge > 0 && graph.now - time < minAge;
  const cordonedAt = (node: KubeObject): number =>
    Date.parse(stringAt(taintOf(node, 'node.kubernetes.io/unschedulable'), 'timeAdded') ?? '');
  return objects
    .filter((node) => isCordoned(graph, node) && !isTerminating(node) && !isYoung(cordonedAt(node)))
    .flatMap((node) => obstaclesOn(graph, node).verdicts.filter(({ since }) => !isYoung(since)));
}

/** What a finalizer on a Node, or on the machine behind one, waits for if it drains that Node. */
export function drainOf(context: FinalizerContext, isServed: boolean): { verdicts: Verdict[]; edges: Edge[] } {
  const { graph, object, finalizer, attribution, symptoms } = context;
  const isSaid = DRAINING.test(finalizer) || symptoms.some(({ message }) => DRAINING.test(message));
  const declared = attribution.entry?.drains;
  const node =
    declared === false ? undefined : isKind(object, builtin.node) ? graph.whole(object) : nodeOf(graph, object);
  if (!node) return { verdicts: [], edges: [] };
  if (!isKind(object, builtin.node)) {
    // Much names a Node in its status, and has no part in its drain.
    const isMachine = declared ?? (isSaid || providerIdOf(graph.whole(object)) !== undefined);
    const isWaiting = isMachine && (isTerminating(node) || (isCordoned(graph, node) && isHeld(graph, node)));
    return { verdicts: [], edges: isWaiting ? [{ to: node, basis: 'declared', how: 'has yet to be emptied' }] : [] };
  }
  const { verdicts, leaving } = obstaclesOn(graph, node);
  // What is in the way of a drain that nobody may be making is a lead, and explains nothing.
  if (!isServed || !(declared ?? (isSaid || isCordoned(graph, node))))
    return { verdicts: verdicts.map((verdict) => ({ ...verdict, confidence: 'possible' })), edges: [] };
  return {
    verdicts: verdicts.map((verdict) => (verdict.confidence === 'possible' ? verdict : { ...verdict, finalizer })),
    edges: leaving.map((to) => ({ to, basis: 'declared', how: 'has yet to leave it' })),
  };
}

function isHeld(graph: Graph, node: KubeObject): boolean {
  const { verdicts, leaving } = obstaclesOn(graph, node);
  return verdicts.length + leaving.length > 0;
}

function obstaclesOn(graph: Graph, node: KubeObject): Obstacles {
  return graph.memo(obstaclesOn, node.metadata.uid, () => {
    const drain = { graph, node, drainer: drainerOf(graph, node), attachments: attachmentsOn(graph, node) };
    const pods = podsToEvict(graph, node, drain.drainer);
    const staying = pods.filter((pod) => !isTerminating(pod));
    const idle = drain.attachments.filter(({ users }) => users?.length === 0);
    return {
      verdicts: [
        ...refusedEvictions(drain, staying),
        ...staying.flatMap((pod) => [...marked(drain, pod), ...unmanaged(drain, pod)]),
        ...idle.filter(({ object }) => !isTerminating(object)).map((attachment) => leftAttached(drain, attachment)),
      ],
      leads: withLocalData(drain, staying),
      leaving: [...pods, ...drain.attachments.map(({ object }) => object)].filter(isTerminating),
    };
  });
}

/** The server's own answer to a dry run outweighs our reading of the budgets. */
function refusedEvictions(drain: Drain, pods: readonly KubeObject[]): DrainVerdict[] {
  const { graph } = drain;
  // A dry run calls the cluster's webhooks, so the like Pods of one controller share one.
  const cohorts = groupBy(pods, (pod) =>
    [
      controllerOf(pod)?.uid ?? uidOf(pod),
      isReady(pod),
      stringAt(pod, 'status.phase'),
      budgetsOver(graph, pod).map(uidOf),
    ].join(),
  );
  const refused = [...cohorts.values()].flatMap((members) => {
    const [sample] = members;
    const eviction = tryEviction(graph, sample);
    const over = budgetsOver(graph, sample);
    const budgets =
      eviction.outcome !== 'allowed' && (over.length > 1 || over.some((it) => refuses(it, sample))) ? over : [];
    const refusal = eviction.outcome === 'refused' ? eviction : undefined;
    const isOfBudgets = budgets.length > 0 && refusal?.by === 'budget';
    return [
      ...(budgets.length > 0 ? [{ members, budgets, words: isOfBudgets ? refusal.message : undefined }] : []),
      ...(refusal && !isOfBudgets ? [{ members, budgets: [], words: refusal.message }] : []),
    ];
  });
  const groups = groupBy(refused, ({ budgets, members }) => budgets.map(uidOf).join() || members);
  return [...groups.values()].map((group) => {
    const [budget, ...others] = group[0].budgets;
    const [first] = group[0].members;
    const kept = group.flatMap(({ members }) => members);
    const words = group.find((each) => each.words)?.words;
    const tried: Evidence[] = words
      ? [{ source: 'probe', text: `a dry run of the eviction got: ${quote(words)}` }]
      : [];
    const obstacle: Obstacle = budget
      ? budgetObstacle(graph, [budget, ...others], kept)
      : {
          culprit: first,
          reason: 'the API server refuses',
          evidence: [],
          advice: [{ summary: 'Ask the owner of the budget, webhook or policy that refuses the eviction.' }],
        };
    return blocked(drain, kept, words ? 'certain' : 'likely', {
      ...obstacle,
      evidence: [...obstacle.evidence, ...tried],
    });
  });
}

function marked(drain: Drain, pod: KubeObject): DrainVerdict[] {
  const { graph } = drain;
  const mark = markOn(graph, pod, drain.drainer);
  if (!mark) return [];
  const { annotation, label } = mark.test;
  const key = annotation ?? label;
  const ref = refOf(pod);
  const heeded = `${mark.drainer.name} does not evict a Pod with ${key ?? mark.test.path}`;
  const unmark = {
    summary: 'Or, if the Pod may be interrupted, take its mark off.',
    argv: key ? kubectl(graph, annotation ? 'annotate' : 'label', ref, `${key}-`) : undefined,
    leaks: ['the work that the Pod has in hand'],
  };
  return [
    blocked(drain, [pod], drain.drainer ? 'certain' : 'likely', {
      culprit: pod,
      reason: `it is marked ${key ?? mark.test.path}`,
      evidence: [
        { source: 'catalogue', text: drain.drainer ? heeded : `${heeded}, though kubectl drain does`, object: ref },
      ],
      advice: [
        { summary: 'Let the Pod finish, or ask its owner to move it.', argv: kubectl(graph, 'describe', ref) },
        unmark,
      ],
    }),
  ];
}

/** It is kubectl that spares such a Pod. The drainers of the catalogue evict it like any other. */
function unmanaged(drain: Drain, pod: KubeObject): DrainVerdict[] {
  if (drain.drainer || controllerOf(pod)) return [];
  const ref = refOf(pod);
  return [
    blocked(drain, [pod], isTerminating(drain.node) ? 'possible' : 'likely', {
      culprit: pod,
      reason: 'it has no controller',
      evidence: [
        {
          source: 'owner',
          text: 'nothing would start it elsewhere, so kubectl drain refuses without --force',
          object: ref,
        },
      ],
      advice: [
        {
          summary: 'If the Pod is needed, start it again on another Node. Then delete it here.',
          argv: ['unmoor', 'delete', ...targetArgs(drain.graph, ref)],
          leaks: ["the Pod's logs and its emptyDir volumes"],
        },
      ],
    }),
  ];
}

/** A drain that may delete such data evicts these Pods at once, so those that could go and have not are the sign. */
function withLocalData(drain: Drain, pods: readonly KubeObject[]): Verdict[] {
  const { graph, node, drainer } = drain;
  const hasData = (pod: KubeObject): boolean => recordsAt(pod, 'spec.volumes').some(({ emptyDir }) => emptyDir);
  const isFree = (pod: KubeObject): boolean => !budgetsOver(graph, pod).some((budget) => refuses(budget, pod));
  const kept = drainer ? [] : pods.filter((pod) => hasData(pod) && controllerOf(pod) && isFree(pod));
  const [culprit] = kept;
  if (!culprit) return [];
  return [
    blocked(drain, kept, 'possible', {
      culprit,
      reason: 'the data in emptyDir volumes would be lost',
      evidence: [
        { source: 'pod', text: 'kubectl drain refuses without --delete-emptydir-data', object: refOf(culprit) },
      ],
      advice: [
        {
          summary: 'If that data can go, say so.',
          argv: ['kubectl', 'drain', node.metadata.name, '--ignore-daemonsets', '--delete-emptydir-data'],
          leaks: ['the data in the emptyDir volumes of every Pod on the Node'],
        },
      ],
    }),
  ];
}

function leftAttached({ graph, node }: Drain, attachment: Attachment): DrainVerdict {
  return {
    ...stillAttached(graph, attachment),
    cause: 'drain-blocked',
    confidence: 'likely',
    summarise: (what) => `Volume ${attachment.volume} is still attached to ${what}, though no Pod there uses it`,
    objects: [node],
    culprit: refOf(attachment.object),
  };
}

function blocked(drain: Drain, pods: readonly KubeObject[], confidence: Confidence, obstacle: Obstacle): DrainVerdict {
  const { node, attachments } = drain;
  const { culprit, reason, evidence, advice, since } = obstacle;
  const residents = pods.slice(0, MOST_PODS).map((pod) => evidenceAbout(pod, `is on ${describeObject(node)}`, 'pod'));
  const volumes = attachments.flatMap(({ object, volume, users = [] }): Evidence[] => {
    const user = users.find((pod) => pods.includes(pod));
    const text = user && `volume ${volume} stays attached until ${describeObject(user)} has gone`;
    return text ? [{ source: 'reference', text, object: refOf(object) }] : [];
  });
  return {
    cause: 'drain-blocked',
    confidence,
    detail: `${node.metadata.name} ${reason}`,
    summarise: (what) => `The drain of ${what} cannot evict ${describeObjects(pods)}: ${reason}`,
    objects: [node],
    culprit: refOf(culprit),
    evidence: [...evidence, ...residents, ...volumes],
    advice,
    since,
  };
}
