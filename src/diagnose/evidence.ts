import type { KubeObject } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import { describeRef, refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';

/** Evidence whose sentence opens with the name of the object that it is about. */
export function evidenceAbout(subject: KubeObject | Ref, predicate: string, source: Evidence['source']): Evidence {
  const object = 'metadata' in subject ? refOf(subject) : subject;
  return { source, text: `${describeRef(object)} ${predicate}`, object };
}

export function createdBy(manager: string): Evidence {
  return { source: 'managed-fields', text: `created by field manager "${manager}"` };
}
