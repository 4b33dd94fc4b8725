import { weakest } from '../../graph/confidence.ts';
import { gitOpsManaging } from '../../graph/git-ops.ts';
import type { Graph } from '../../graph/graph.ts';
import { producersOf } from '../../graph/returns/chain.ts';
import { isInSight } from '../../graph/returns/git-ops.ts';
import type { Producer } from '../../graph/returns/producer.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import { kubectl, kubectlPatch, targetArgs } from '../advice.ts';
import type { Advice, Diagnosis } from '../diagnosis.ts';

export interface Return {
  /** Left out: as things stand, it would stay away. */
  diagnosis?: Diagnosis;
  /** What may yet bring it back. */
  warnings: string[];
}

/** One of the things to do, in a few words and in full. */
interface Move extends Advice {
  brief: string;
}

/** Whether a living object would come back if it were deleted, and how to end that. */
export function wouldReturn(graph: Graph, object: KubeObject): Return {
  const { active, idle } = producersOf(graph, object);
  const [nearest] = active;
  const top = active.at(-1);
  const product = top?.name ?? describeObject(object);
  const warnings = idle ? [`${idle.name} made ${product}, and would not make it again until ${idle.idleUntil}.`] : [];
  if (!nearest || !top) return { warnings: idle ? warnings : unseenTools(graph, object) };

  const confidence = weakest(...active.map((it) => it.confidence));
  const through = nearest === top ? '' : `, through ${nearest.name}`;
  const diagnosis: Diagnosis = {
    cause: 'would-return',
    confidence,
    summarise: (what) =>
      `${what} ${confidence === 'possible' ? 'may' : 'would'} be made again by ${top.name}${through}`,
    objects: [object],
    culprit: top.ref,
    chain: [],
    evidence: active.map(({ evidence }) => evidence).reverse(),
    advice: adviceFor(graph, object, active),
  };
  return { diagnosis, warnings };
}

function unseenTools(graph: Graph, object: KubeObject): string[] {
  return gitOpsManaging(graph, [object])
    .filter(({ tool }) => !isInSight(graph, tool))
    .map(
      ({ tool }) =>
        `${tool} deployed ${describeObject(object)}. What it deploys from is out of sight, so it may make it again.`,
    );
}

/** From the top down, since each producer undoes what is done to the one below it. */
function adviceFor(graph: Graph, object: KubeObject, chain: readonly Producer[]): Advice[] {
  const stoppable = chain.findIndex(({ stop }) => stop.type !== 'delete');
  const [owners, above] = stoppable < 0 ? [chain, []] : [chain.slice(0, stoppable), chain.slice(stoppable)];
  const topOwner = owners.at(-1);
  const stops = handedUp(above).flatMap((producer) => stopping(graph, producer));
  const [end, ...alternatives] = topOwner ? ending(graph, object, topOwner) : [];
  const moves = [...stops.reverse(), ...(end ? [end] : [])];
  const deployer = above[0]?.stop.type === 'patch' && !isKind(above[0].ref ?? object, builtin.cronJob) && above[0];
  const source =
    deployer && `For good: take ${topOwner?.name ?? describeObject(object)} out of what ${deployer.name} deploys.`;
  return [
    ...moves.map(({ brief: _, summary, argv }, index) => {
      const later = moves.slice(index + 1).map(({ brief }) => brief);
      return { summary: later.length > 0 ? `${summary} Then ${later.join(', then ')}.` : summary, argv };
    }),
    ...alternatives.map(({ summary, argv }) => ({ summary, argv })),
    ...(source ? [{ summary: source }] : []),
  ];
}

/** Where parents hand a setting down, only the topmost of them can be told. */
function handedUp(chain: readonly Producer[]): Producer[] {
  const result: Producer[] = [];
  for (const producer of chain) {
    const { stop } = result.at(-1) ?? {};
    const inherits = stop?.type === 'patch' && stop.inherited && producer.stop.type === 'delete';
    if (inherits) result.splice(-1, 1, { ...producer, stop });
    else result.push(producer);
  }
  return result;
}

/** Never by deleting: that would take along all else that the producers below it have made. */
function stopping(graph: Graph, { name, ref, stop }: Producer): Move[] {
  if (stop.type === 'elsewhere') return [{ brief: `stop ${name}`, summary: stop.summary, argv: stop.argv }];
  if (!ref) return [];
  if (stop.type === 'delete') {
    const summary = `Change ${name}, which would undo a change to what it makes.`;
    return [{ brief: `change ${name}`, summary, argv: kubectl(graph, 'edit', ref) }];
  }
  const action = `${stop.summary} ${name}`;
  const argv = kubectlPatch(graph, ref, stop.patch);
  return [{ brief: action.charAt(0).toLowerCase() + action.slice(1), summary: `${action}.`, argv }];
}

/** The ways to make the topmost owner let go, the least damaging first. */
function ending(graph: Graph, object: KubeObject, { name, ref }: Producer): Move[] {
  if (!ref) return [];
  const scale = {
    brief: `scale ${name} to zero`,
    summary: `Scale ${name} to zero, which stops all its Pods.`,
    argv: kubectl(graph, 'scale', ref, '--replicas=0'),
  };
  const remove = {
    brief: `change or delete ${name}`,
    summary: `Change ${name} so that it no longer asks for this, or delete it with all that it made.`,
    argv: ['unmoor', 'delete', ...targetArgs(graph, ref)],
  };
  const isScaled = isKind(ref, builtin.deployment, builtin.statefulSet, builtin.replicaSet);
  // A StatefulSet may delete its claims when it is scaled, and kubectl would not say so.
  const whole = isKind(ref, builtin.statefulSet) ? graph.get(ref, { whole: true }) : ref;
  const keepsData = whole && stringAt(whole, 'spec.persistentVolumeClaimRetentionPolicy.whenScaled') !== 'Delete';
  return isScaled && keepsData && isKind(object, builtin.pod, builtin.claim) ? [scale, remove] : [remove];
}
