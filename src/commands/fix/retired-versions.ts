import { kindDefinedBy } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { ApiError } from '../../kube/errors.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { valuesAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { isConversionFailure } from '../../model/rejection.ts';
import type { EditStep } from '../../model/step.ts';
import { patchFor } from '../../plan/edit.ts';
import type { Change } from '../change.ts';

const reason = 'its CRD no longer has that version, so every server-side apply of it fails';

/** The edits for the instances of these CRDs whose managedFields name a version that is gone. No snapshot holds that. */
export async function retiredVersionEdits(
  { client, signal }: Change,
  graph: Graph,
  targets: readonly KubeObject[],
): Promise<EditStep[]> {
  const steps: EditStep[] = [];
  for (const crd of targets.filter((it) => isKind(it, builtin.crd) && !isTerminating(it))) {
    const resource = kindDefinedBy(graph, crd);
    // The diagnosis has met the same failure, and reports it.
    if (!resource || !graph.list(resource).trust) continue;
    const definition = await client.get(builtin.crd, crd.metadata, { signal });
    const versions = valuesAt(definition, 'spec.versions.name').map(String);
    const listing = await client.list(resource, { metadataOnly: true, signal }).catch((error: unknown) => {
      if (!(error instanceof ApiError && isConversionFailure(error.message))) throw error;
    });
    for (const object of versions.length > 0 ? (listing?.items ?? []) : []) {
      const step: EditStep = { action: 'migrate-managers', resource, object, versions, reason };
      if (patchFor(step, object)) steps.push(step);
    }
  }
  return steps;
}
