import { attachmentIn, isAttachment } from '../../graph/attachments.ts';
import { namespaceState } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { stringAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { quote, targetArgs } from '../advice.ts';
import type { Case } from '../case.ts';
import type { Advice, Blocker, Verdict } from '../diagnosis.ts';
import { evidenceAbout } from '../evidence.ts';
import { keepAdvice } from '../keep.ts';
import { stillAttached } from './attachment.ts';

export interface Use {
  user: KubeObject;
  /** `mounts it`, `is bound to it`. */
  how: string;
  advice?: Advice;
}

/** A user that is on its way out is the next link of the chain. One that is staying is the cause. */
export function usedBy(subject: Case, finalizer: string, uses: readonly Use[]): Blocker[] {
  const leaving = uses.filter(({ user }) => isLeaving(subject.graph, user));
  const verdicts = uses.filter((use) => !leaving.includes(use)).map((use) => inUse(subject, finalizer, use));
  return leaving.length > 0 ? [...verdicts, { waitsFor: leaving.map(({ user }) => user) }] : verdicts;
}

export function inUse({ graph, object }: Case, finalizer: string, { user, how, advice }: Use): Verdict {
  const attachment = isAttachment(user) ? attachmentIn(graph, user) : undefined;
  const attached = attachment && stillAttached(graph, attachment);
  const isStorage = isKind(object, builtin.claim, builtin.volume) && isTerminating(object);
  // Whoever deletes storage that is in use has often made a mistake.
  const rescue = isStorage ? keepAdvice({ graph, object }) : [];
  const remove = {
    summary: `When ${describeObject(user)} no longer needs it, delete that or point it elsewhere.${rescue.length > 0 ? ' After a mistake, use fix --keep.' : ''}`,
    argv: ['unmoor', 'delete', ...targetArgs(graph, refOf(user)), '--dry-run'],
    ...(isStorage && { leaks: ["the data on the disk, unless the volume's reclaim policy is Retain"] }),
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
      ...(attached?.evidence ?? failureOf(user)),
      evidenceAbout(user, `${how}, and is not being deleted`, 'reference'),
    ],
    advice: [...(attached?.advice ?? [advice ?? remove]), ...rescue],
  };
}

/** A snapshot that has failed keeps its claim for ever. */
function failureOf(user: KubeObject): Evidence[] {
  const message = stringAt(user, 'status.error.message');
  return message ? [evidenceAbout(user, `reports: ${quote(message)}`, 'status')] : [];
}

export function isLeaving(graph: Graph, user: KubeObject): boolean {
  const { namespace } = user.metadata;
  return isTerminating(user) || (namespace !== undefined && namespaceState(graph, namespace) === 'terminating');
}
