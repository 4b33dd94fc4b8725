import { GARBAGE_COLLECTOR } from '../../model/deletion.ts';
import { resourceName } from '../../model/resource.ts';
import type { ControlPlane } from '../control-plane.ts';
import { startWebhook } from '../webhook.ts';
import type { RunObjects } from './run-objects.ts';

/** Makes the real garbage collector late for one run, as a backlog does, and leaves it prompt for the others. */
export interface CollectorGate {
  /** Holds the garbage collector's deletes of the run's objects, until the result is called. */
  hold(runId: string): () => void;
  stop(): Promise<void>;
}

const NAME = 'collector-gate.testing.unmoor.dev';

export async function startCollectorGate(plane: ControlPlane, runObjects: RunObjects): Promise<CollectorGate> {
  const held = new Map<string, Promise<void>>();
  const { clientConfig, stop } = await startWebhook(async ({ resource: { group, resource: plural }, oldObject }) => {
    if (oldObject) await held.get(runObjects.runOf(resourceName({ group, plural }), oldObject.metadata) ?? '');
    return { allowed: true };
  });
  const webhook = {
    name: NAME,
    clientConfig,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Ignore',
    timeoutSeconds: 30,
    rules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['DELETE'] }],
    matchConditions: [{ name: 'collector', expression: `request.userInfo.username == '${GARBAGE_COLLECTOR}'` }],
  };
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  await plane.create({ ...type, metadata: { name: NAME }, webhooks: [webhook] });
  return {
    stop,
    hold(runId): () => void {
      let open = (): void => {};
      held.set(
        runId,
        new Promise((resolve) => {
          open = resolve;
        }),
      );
      return () => {
        held.delete(runId);
        open();
      };
    },
  };
}
