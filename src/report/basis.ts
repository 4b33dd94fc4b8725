import type { Check } from '../model/checked.ts';
import { deleterOf } from '../model/deletion.ts';
import { describeRef } from '../model/ref.ts';
import type { Report } from '../model/report.ts';
import { counted } from '../model/wording.ts';

const CHECKS: Record<Check, string> = {
  deletions: 'stuck deletions',
  owners: 'lost owners',
  copies: 'pile-ups',
  apis: 'failing APIs',
  producers: 'what would remake it',
};

/** The line under the headline: who began a deletion, or else what an all-clear rests on. Not yet escaped. */
export function basisOf({ deletion, checked, target, findings }: Report): string | undefined {
  if (deletion && !findings.some(({ cause }) => cause === 'deleted')) {
    const isOwn = target && describeRef(target) === describeRef(deletion.object);
    const doubt = deletion.confidence === 'certain' ? '' : ` (${deletion.confidence})`;
    const what = isOwn ? 'Deleted' : `It goes with ${describeRef(deletion.object)}, deleted`;
    return `${what} by ${deleterOf(deletion)} at ${deletion.at.replace(/\.\d+/, '')}${doubt}.`;
  }
  if (!checked) return undefined;
  const checks = checked.checks.map((check) => CHECKS[check]).join(', ');
  return `Checked ${counted(checked.objects, 'object')} for ${checks}.`;
}
