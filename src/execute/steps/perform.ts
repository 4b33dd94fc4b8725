import type { Step } from '../../model/step.ts';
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

/** Makes a step's write. It may be called again after a lost reply, so each step starts from the live state. */
export async function perform(step: Step, context: StepContext): Promise<Performed> {
  switch (step.action) {
    case 'delete':
      return performDelete(step, context);
    case 'save':
      return performSave(step, context);
    case 'release':
      return performRelease(step, context);
    case 'scale':
    case 'annotate':
    case 'remove-webhook':
    case 'migrate-managers':
    case 'unblock':
    case 'detach':
    case 'patch':
      return performEdit(step, context);
    case 'adopt':
      return performAdopt(step, context);
    case 'create':
      return performCreate(step, context);
    case 'recreate':
      return performRecreate(step, context);
    case 'apply':
      return performApply(step, context);
    case 'configure':
      return performConfigure(step, context);
    case 'replace':
      return performReplace(step, context);
    case 'attach':
      return performAttach(step, context);
    case 'bind':
      return performBind(step, context);
    case 'reclaim-policy':
      return performReclaimPolicy(step, context);
    case 'wait':
      return performWait(step);
  }
}
