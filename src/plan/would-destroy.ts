import { keepCommand, kubectl } from '../diagnose/advice.ts';
import type { Advice, Diagnosis } from '../diagnose/diagnosis.ts';
import type { Cascade, Removal } from '../impact/cascade.ts';
import type { Loss } from '../impact/losses.ts';
import type { Cause } from '../model/causes.ts';
import { groupBy } from '../model/collections.ts';
import { PROTECT_LABEL } from '../model/conventions.ts';
import { type KubeObject, ownersOf } from '../model/object.ts';
import { describeObject, refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';

const MOST_EXAMPLES = 5;
const ALLOW: Advice = { summary: 'If it is meant to go, pass --allow-data-loss. Look at that plan with --dry-run.' };
const DISOWN: Advice = { summary: 'To keep it, remove its owner references first.' };
const RETAIN_WHEN_SCALED: Advice = {
  summary: "To keep it, set the StatefulSet's persistentVolumeClaimRetentionPolicy.whenScaled to Retain.",
};

/** In a teardown, a protected object that is among what was asked for has a cause of its own. */
export function refusalsFor(cascade: Cascade, losses: readonly Loss[], isTeardown: boolean): Diagnosis[] {
  const causeOf = ({ type, object }: Loss): Cause =>
    type === 'protected' && isTeardown && !cascade.removals.get(object.metadata.uid)?.pruner
      ? 'protected'
      : 'would-destroy';
  const groups = groupBy(
    losses,
    (loss) => `${causeOf(loss)} ${loss.type} ${loss.unseen} ${loss.culprit?.metadata.uid}`,
  );
  return [...groups.values()].map(([first, ...others]): Diagnosis => {
    const objects: Diagnosis['objects'] = [first.object, ...others.map(({ object }) => object)];
    const isGuess =
      ['unread', 'unchecked', 'unretained', 'hidden-prune'].includes(first.type) || first.unseen === 'unread';
    return {
      cause: causeOf(first),
      confidence: isGuess && first.object === (first.culprit ?? first.object) ? 'possible' : 'certain',
      summarise: (what) => describeLoss(first, what),
      objects,
      culprit: first.culprit && refOf(first.culprit),
      evidence: objects.slice(0, MOST_EXAMPLES).map((object) => routeTo(cascade, object)),
      advice: adviceOn(cascade, first),
      chain: [],
    };
  });
}

function describeLoss({ type, object, culprit = object, unseen }: Loss, what: string): string {
  const where = unseen === 'remote' ? 'in another cluster, where we cannot look' : 'which could not all be read';
  const pruned = `${describeObject(culprit)} would prune ${object === culprit ? `what it deployed, ${where}` : what}`;
  return {
    protected: `The deletion would destroy ${what}, labelled ${PROTECT_LABEL}=true`,
    exposed: `Without the cleanup of ${describeObject(culprit)}, which might have kept it, ${what} would be deleted`,
    pruned: `It was not named, but ${pruned}`,
    started: `Once its controller runs again, ${pruned}`,
    applied: `The change would have Kubernetes delete ${what}, with the stored data`,
    replaced: `Kubernetes would delete ${what} with ${describeObject(culprit)}, and nothing makes it again for the new one`,
    unchecked: `The change to ${what} may have Kubernetes delete data: not all that decides it could be read`,
    'hidden-prune': `The change to ${what} may set off a prune: the GitOps objects that wait for it could not all be read`,
    unretained: `The data of ${what} cannot be retained, because PersistentVolumes cannot be read`,
    unread: `Data may depend on ${what}, whose cleanup would be skipped: not everything beside it could be read`,
  }[type];
}

function routeTo({ removals }: Cascade, object: KubeObject): Evidence {
  const line: Removal[] = [];
  for (let removal = removals.get(object.metadata.uid); removal; removal = removal.from) line.push(removal);
  const starter = line[0]?.starter;
  const route = (line.length > 0 ? line : [{ object }]).map((removal) => describeObject(removal.object)).reverse();
  // Both ends of a long route say more than its middle.
  const shown = route.length > MOST_EXAMPLES ? [...route.slice(0, 2), '…', ...route.slice(-2)] : route;
  const text = [starter ? `${describeObject(starter)} starts` : 'the write', ...shown].join(' → ');
  return { source: 'impact', text, object: refOf(object) };
}

function adviceOn({ graph, removals }: Cascade, { type, object, culprit = object }: Loss): Advice[] {
  switch (type) {
    case 'protected': {
      const argv = kubectl(graph, 'label', refOf(object), `${PROTECT_LABEL}-`);
      return [{ summary: 'If it is meant to go, take the label off first.', argv }];
    }
    case 'pruned':
      return [{ summary: `To keep what it deployed, turn off the prune of ${describeObject(culprit)} first.` }, ALLOW];
    case 'started': {
      const argv = keepCommand(graph, refOf(culprit));
      const summary = `If ${describeObject(culprit)} was deleted by mistake, rescue it while its controller is stopped.`;
      return [{ summary, argv }, ALLOW];
    }
    case 'exposed':
      return [DISOWN, ALLOW];
    case 'unretained':
      return [
        { summary: 'Run this as someone who may list and patch PersistentVolumes.' },
        { summary: 'Or, if the data may go or its policy is known to be Retain, leave out --retain-volumes.' },
      ];
    case 'hidden-prune':
      return [{ summary: 'Run this as someone who may list them in every namespace.' }, ALLOW];
    case 'applied':
      if (removals.get(object.metadata.uid)?.via === 'retention') return [RETAIN_WHEN_SCALED, ALLOW];
      return ownersOf(object).length > 0 ? [DISOWN, ALLOW] : [ALLOW];
    case 'replaced':
    case 'unchecked':
    case 'unread':
      return [ALLOW];
  }
}
