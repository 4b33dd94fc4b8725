import { namespaceState } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { referrerIndex } from '../../graph/referrers.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import { quote, targetArgs } from '../advice.ts';
import type { Case } from '../case.ts';
import type { Advice, Blocker, Verdict } from '../diagnosis.ts';
import { controllerEvidence, type FinalizerContext } from '../finalizer-context.ts';
import { keepAdvice } from '../keep.ts';
import { inProgress } from '../progress.ts';

export interface Use {
  user: KubeObject;
  /** `mounts it`, `is bound to it`. */
  how: string;
  advice?: Advice;
}

/** A user that is on its way out is the next link of the chain. One that is staying is the cause. */
export function usedBy({ graph, object }: Case, finalizer: string, uses: readonly Use[]): Blocker[] {
  const leaving = uses.filter(({ user }) => isLeaving(graph, user));
  const staying = uses.filter((use) => !leaving.includes(use));
  const verdicts = staying.map(({ user, how, advice }): Verdict => {
    const remove = {
      summary: `When ${describeObject(user)} no longer needs it, delete that or point it elsewhere.`,
      argv: ['unmoor', 'delete', ...targetArgs(graph, refOf(user)), '--dry-run'],
    };
    return {
      cause: 'in-use',
      confidence: 'certain',
      detail: how,
      summarise: (what) => `Finalizer ${finalizer} keeps ${what} on purpose: ${describeObject(user)} ${how}`,
      objects: [object],
      culprit: refOf(user),
      finalizer,
      evidence: [
        { source: 'reference', text: `${describeObject(user)} ${how}, and is not being deleted`, object: refOf(user) },
      ],
      advice: [advice ?? remove],
    };
  });
  return leaving.length > 0 ? [...verdicts, { waitsFor: leaving.map(({ user }) => user) }] : verdicts;
}

function isLeaving(graph: Graph, user: KubeObject): boolean {
  const { namespace } = user.metadata;
  return isTerminating(user) || (namespace !== undefined && namespaceState(graph, namespace) === 'terminating');
}

/** The catalogue says that this finalizer waits for the objects that refer to its own. */
export function awaitedReferrers(context: FinalizerContext): Blocker[] | undefined {
  const { graph, object, finalizer, attribution } = context;
  const resources = (attribution.entry?.waitsFor ?? []).flatMap((key) => graph.kinds.get(key) ?? []);
  const referrers =
    resources.length > 0 ? referrerIndex(graph, object.metadata.namespace, resources).of(refOf(object)) : [];
  const uses = referrers.map(({ object: user, reference }) => ({ user, how: `refers to it in ${reference.path}` }));
  return uses.length > 0 ? usedBy(context, finalizer, uses) : undefined;
}

/** The controller says that it is waiting. */
export function declaredWait(context: FinalizerContext): Blocker[] | undefined {
  const { graph, object, finalizer } = context;
  const wait = context.symptoms.find(({ messageClass }) => messageClass === 'wait');
  if (!wait) return undefined;
  const awaited = wait.on && graph.find(wait.on);
  if (awaited?.state === 'present')
    return usedBy(context, finalizer, [{ user: awaited.object, how: 'has to go first' }]);
  const evidence = [wait.evidence, ...controllerEvidence(context)];
  // A wait for nothing in the cluster is a cleanup at work.
  if (wait.evidence.source === 'annotation') return [inProgress(context, quote(wait.message), evidence, finalizer)];
  return [
    {
      cause: 'in-use',
      confidence: 'likely',
      detail: wait.message,
      summarise: (what) => `Finalizer ${finalizer} keeps ${what} on purpose: "${quote(wait.message)}"`,
      objects: [object],
      finalizer,
      evidence,
      advice: [{ summary: 'If the deletion is meant, remove what still uses it.' }, ...keepAdvice(context)],
    },
  ];
}
