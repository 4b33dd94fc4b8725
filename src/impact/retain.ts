import { located } from '../graph/locate.ts';
import { STORAGES } from '../graph/storages.ts';
import type { Fields } from '../model/fields.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Step } from '../model/step.ts';
import type { Cascade, Removal } from './cascade.ts';
import { isErased } from './effects.ts';

/** The step that keeps the data of a volume or of a snapshot's content, if its removal would erase that. */
export function retentionOf(cascade: Cascade, removal: Removal): Step[] {
  const storage = STORAGES.find(({ kind }) => kind === groupKindOf(removal.object));
  if (!storage || !isErased(cascade, removal)) return [];
  const patch = storage.policy.split('.').reduceRight<unknown>((value, key) => ({ [key]: value }), 'Retain') as Fields;
  return located(cascade.graph, removal.object).map((subject) => ({
    action: 'patch',
    ...subject,
    patch,
    purpose: 'retain its data',
  }));
}
