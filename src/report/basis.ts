import type { Check } from '../model/checked.ts';
import { deedOf } from '../model/deletion.ts';
import { describeRef } from '../model/ref.ts';
import type { Report } from '../model/report.ts';
import { counted } from '../model/wording.ts';

const CHECKS: Record<Check, string> = {
  deletions: 'stuck deletions',
  owners: 'lost owners',
  copies: 'pile-ups',
  apis: 'failing APIs',
  drains: 'blocked drains',
  volumes: 'unbound volumes',
  releases: 'stuck Helm releases',
  producers: 'what would remake it',
};

/** The line under the headline: who began a deletion, or else what an all-clear rests on. Not yet escaped. */
export function basisOf({ deletion, checked, target, findings }: Report): string | undefined {
  if (deletion && !findings.some(({ cause }) => cause === 'deleted')) {
    const isOwn = target && describeRef(target) === describeRef(deletion.object);
    const doubt = deletion.confidence === 'certain' ? '' : ` (${deletion.confidence})`;
    const deed = `${deedOf(deletion)}${doubt}.`;
    const link = deletion.act === 'changed' ? 'because of' : 'with';
    return isOwn
      ? deed.replace(/^./, (initial) => initial.toUpperCase())
      : `It goes ${link} ${describeRef(deletion.object)}, ${deed}`;
  }
  if (!checked) return undefined;
  const checks = checked.checks.map((check) => CHECKS[check]).join(', ');
  return `Checked ${counted(checked.objects, 'object')} for ${checks}.`;
}
