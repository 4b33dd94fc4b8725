import type { KubeObject } from '../model/object.ts';
import { describeObject, describeRef, type Ref, refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';

/** Why a Service that is gone does not show that its backend was uninstalled. */
export function describeMissingService(service: Ref, [workload]: readonly KubeObject[]): Evidence {
  const doubt = workload
    ? `${describeObject(workload)} could be its backend`
    : 'the workloads that could be its backend could not all be read';
  return {
    source: 'object',
    text: `${describeRef(service)} is gone, but ${doubt}`,
    object: workload ? refOf(workload) : service,
  };
}
