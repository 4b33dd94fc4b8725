import { isProblem } from '../model/causes.ts';
import { uniqueBy } from '../model/collections.ts';
import { printable } from '../model/printable.ts';
import { groupKindOf, type Ref } from '../model/ref.ts';
import type { Report, StepReport } from '../model/report.ts';

/** As `kubectl -o name`: the objects that a write is for, or else those that have a problem. */
export function renderNames({ findings, steps }: Report): string {
  const objects = (steps?.filter(isWrite) ?? findings.filter(isProblem)).flatMap(({ objects }) => objects);
  const nameOf = (ref: Ref): string => `${groupKindOf(ref).toLowerCase()}/${ref.name}`;
  return uniqueBy(objects, (ref) => `${ref.namespace} ${nameOf(ref)}`)
    .map((ref) => `${printable(nameOf(ref))}\n`)
    .join('');
}

function isWrite({ action, status }: StepReport): boolean {
  return action !== 'wait' && action !== 'save' && status !== 'skipped' && status !== 'failed';
}
