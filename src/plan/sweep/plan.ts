import type { Verdict } from '../../diagnose/diagnosis.ts';
import { ownershipFaults } from '../../diagnose/rules/ownership.ts';
import { pileUps } from '../../diagnose/rules/pile-up.ts';
import { runaways } from '../../diagnose/rules/runaway.ts';
import { everything } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { liveOwnersOf } from '../../graph/owners.ts';
import { isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeKinds, describeObject } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import type { DeleteStep, Plan, Spared } from '../../model/step.ts';
import { inLayers, type Precedence } from '../layers.ts';
import { planAdoptions } from './adoptions.ts';
import { type CopyOptions, copySkipReasons, stateOf } from './copies.ts';
import { type Selection, select } from './selection.ts';
import { because, inherentSkipReason, type SkipReason } from './skip-reasons.ts';
import { type Users, usersIn } from './users.ts';

export interface SweepScope extends CopyOptions {
  /** Left out: the whole cluster. */
  namespace?: string;
  filter?: (object: KubeObject) => boolean;
  adopt?: boolean;
  /** Removes the runaway copies of this kind, instead of orphans. */
  duplicates?: Resource;
  /** Delete even where a kind that might use the object cannot be read. */
  allowGaps?: boolean;
}

export interface SweepPlan {
  plan: Plan;
  /** What the plan answers: the orphans or the copies. */
  swept: Verdict[];
  /** The objects that the proof of a copy has to compare. */
  copies: KubeObject[];
  /** The objects whose owner was re-created: those that the plan attaches to it, and those that it does not. */
  adopted: Verdict[];
  unadopted: Verdict[];
  /** What Kubernetes or a cleanup removes after the swept objects, with no owner reference. */
  followers: KubeObject[];
  warnings: string[];
}

/** With more spared objects than this, causes go by their kind, so that the report can merge them. */
const MOST_NAMED = 10;

const STILL_CONDEMNED =
  'The garbage collector will still delete the orphans that were left alone. To keep one, remove its owner references.';

export function planSweep(graph: Graph, options: SweepScope): SweepPlan {
  const { namespace, filter = (): boolean => true, adopt, duplicates } = options;
  const { objects } = everything(graph, namespace);
  const faults = duplicates && !adopt ? [] : ownershipFaults(graph, objects.filter(filter));
  const staleOwners = faults.filter(({ cause }) => cause === 'stale-owner');
  const isAskedAbout = ({ objects }: Verdict): boolean =>
    duplicates !== undefined && isKind(objects[0], duplicates) && objects.some(filter);
  const swept = duplicates
    ? runaways(graph, objects).filter(isAskedAbout)
    : faults.filter(({ cause, confidence }) => cause === 'orphan' && confidence === 'certain');

  // With an owner in doubt there is probably work to do. Asking for the users now saves a pass over every object.
  if (graph.wanted.size > 0 && objects.length > 0) usersIn(graph, namespace);

  const isLeftover = (object: KubeObject): boolean =>
    options.earlierCopies?.has(stateOf(object)) === true && !isTerminating(object);
  const candidates = new Set(
    [...swept.flatMap((verdict) => verdict.objects), ...objects.filter(isLeftover)].filter(filter),
  );
  const stale = staleOwners.flatMap((verdict) => verdict.objects);
  const adoptions = adopt ? planAdoptions(graph, stale, duplicates ? [] : candidates) : undefined;
  const { followers, ...removal } = planRemoval(graph, candidates, swept, options, adoptions?.successors);
  const piles = duplicates ? pileUps(graph, objects, swept).filter(isAskedAbout) : [];
  const isAdoptable = ({ advice }: Verdict): boolean => advice.some(({ repair }) => repair?.type === 'adopt');
  const adopted = adopt ? staleOwners.filter(isAdoptable) : [];
  const kept = staleOwners.flatMap((verdict): Spared[] => {
    const reason = `its owner was re-created${isAdoptable(verdict) ? '; --adopt re-attaches it' : ', and deleted again'}`;
    return verdict.objects.map((object) => ({ action: 'delete', object, reason }));
  });
  return {
    // Adoptions go first, because they are in a race with the garbage collector.
    plan: adoptions
      ? { ...removal, waves: [...adoptions.waves, ...removal.waves] }
      : { ...removal, spared: [...kept, ...(removal.spared ?? [])] },
    swept,
    copies: duplicates ? [...new Set([...swept.flatMap((verdict) => verdict.objects), ...candidates])] : [],
    adopted,
    followers,
    unadopted: staleOwners.filter((verdict) => !adopted.includes(verdict)),
    warnings: !duplicates && removal.spared?.length ? [STILL_CONDEMNED] : piles.map(describeUnswept),
  };
}

function describeUnswept({ summarise, objects }: Verdict): string {
  return `${summarise(describeKinds(objects))}. They are not proven copies, so they stay; \`unmoor delete\` removes those that you choose.`;
}

function planRemoval(
  graph: Graph,
  candidates: Set<KubeObject>,
  swept: Verdict[],
  options: SweepScope,
  successors?: ReadonlySet<string>,
): Plan & Pick<SweepPlan, 'followers'> {
  const users = candidates.size > 0 ? usersIn(graph, options.namespace) : undefined;
  if (!users) return { waves: [], followers: [] };
  const asCopy = options.duplicates && copySkipReasons(graph, users, swept, candidates, options);
  const skipReasonOf = (object: KubeObject): SkipReason | undefined =>
    successors?.has(object.metadata.uid)
      ? because('it takes over the dependents of an earlier one')
      : (inherentSkipReason(graph, object, users, options.allowGaps ?? false) ?? asCopy?.(object));
  const selection = select(graph, users, [...candidates], skipReasonOf);
  const reasonFor = (object: KubeObject): string => {
    if (!candidates.has(object)) return 'the garbage collector would take it next';
    return options.duplicates ? 'a copy that nothing uses' : 'every owner is gone';
  };
  return {
    waves: inOrder(graph, users, selection.going, reasonFor),
    spared: sparedIn(selection),
    followers: [...selection.going].flatMap(users.followersOf),
  };
}

/** Owners and referrers go first. Then, if one of them is rescued at the last moment, what it needs is still there. */
function inOrder(
  graph: Graph,
  users: Users,
  going: Set<KubeObject>,
  reasonFor: (object: KubeObject) => string,
): DeleteStep[][] {
  const objects = [...going];
  const following = (earlier: (object: KubeObject) => KubeObject[]): Precedence<KubeObject>[] =>
    objects.flatMap((second) => earlier(second).flatMap((first) => (going.has(first) ? { first, second } : [])));
  const precedences = [...following((object) => liveOwnersOf(graph, object)), ...following(users.referrersOf)];
  const bySecond = groupBy(precedences, ({ second }) => second);
  return inLayers(objects, precedences).layers.map((layer) =>
    layer.flatMap((object): DeleteStep[] => {
      const resource = graph.resourceOf(object);
      const onlyAfter = bySecond.get(object)?.map(({ first }) => first.metadata.uid);
      return resource
        ? [{ action: 'delete', resource, object, ifUnchanged: true, onlyAfter, reason: reasonFor(object) }]
        : [];
    }),
  );
}

function sparedIn({ spared }: Selection): Spared[] {
  const name = (cause: KubeObject): string => (spared.size > MOST_NAMED ? `some ${cause.kind}` : describeObject(cause));
  return [...spared].map(([object, skip]) => ({ action: 'delete', object, reason: skip.explain(name) }));
}
