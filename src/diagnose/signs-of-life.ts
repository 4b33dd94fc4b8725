import type { SignOfLife } from '../graph/controller-proof.ts';
import type { Right } from '../graph/rbac.ts';
import { describeObject, refOf } from '../model/ref.ts';
import type { Confidence, Evidence } from '../model/report.ts';
import { counted } from '../model/wording.ts';
import { evidenceAbout } from './evidence.ts';

/** How sure we can still be that the controller is gone. What every uninstall in part leaves behind takes the least away. */
export function confidenceDespite({ type }: SignOfLife): Confidence {
  return type === 'account' || type === 'sibling' ? 'likely' : 'possible';
}

export function describeSign(sign: SignOfLife): Evidence {
  const mayEdit = ({ binding }: Right): string => `may edit this kind through ${describeObject(binding)}`;
  switch (sign.type) {
    case 'workload':
    case 'sibling': {
      const { workload, right } = sign;
      const why = right ? mayEdit(right) : 'is named like the controller';
      return evidenceAbout(workload, `could still serve the finalizer: it ${why}`, 'workload');
    }
    case 'account':
      return evidenceAbout(sign.account, `${mayEdit(sign.right)}, and may be in use outside the cluster`, 'rbac');
    case 'user': {
      const text = `${sign.kind} ${sign.name} could still serve the finalizer: it ${mayEdit(sign.right)}`;
      return { source: 'rbac', text, object: refOf(sign.right.binding) };
    }
    case 'lease':
      return evidenceAbout(sign.leadership.lease, `is being renewed, by ${sign.leadership.holder}`, 'lease');
    case 'write': {
      const text = `"${sign.manager}" wrote to ${describeObject(sign.object)} after ${describeObject(sign.lease)} had run out`;
      return { source: 'managed-fields', text, object: refOf(sign.object) };
    }
    case 'watchers': {
      const text = `this kind has ${counted(sign.surplus, 'more watcher')} than others, so a controller may run outside the cluster`;
      return { source: 'metrics', text };
    }
  }
}
