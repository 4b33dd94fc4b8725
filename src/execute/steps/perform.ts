import type { ByAction, Step, StepOf } from '../../model/step.ts';
import type { Performed, StepContext } from '../context.ts';
import { performApply, performConfigure, performReplace } from './apply.ts';
import { performAttach } from './attach.ts';
import { performBind, performReclaimPolicy } from './bind.ts';
import { performCreate } from './create.ts';
import { performDelete, performSave } from './delete.ts';
import { performAdopt, performEdit } from './edit.ts';
import { performRecreate } from './recreate.ts';
import { performRelease } from './release.ts';
import { performWait } from './wait.ts';

const PERFORMERS: ByAction<StepContext, Performed | Promise<Performed>> = {
  delete: performDelete,
  save: performSave,
  release: performRelease,
  scale: performEdit,
  annotate: performEdit,
  'remove-webhook': performEdit,
  'migrate-managers': performEdit,
  unblock: performEdit,
  detach: performEdit,
  patch: performEdit,
  adopt: performAdopt,
  create: performCreate,
  recreate: performRecreate,
  apply: performApply,
  configure: performConfigure,
  replace: performReplace,
  attach: performAttach,
  bind: performBind,
  'reclaim-policy': performReclaimPolicy,
  wait: performWait,
};

/** Makes a step's write. It may be called again after a lost reply, so each step starts from the live state. */
export async function perform<A extends Step['action']>(step: StepOf<A>, context: StepContext): Promise<Performed> {
  return PERFORMERS[step.action as A](step, context);
}
