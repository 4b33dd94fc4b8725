import { expect, it } from 'vitest';
import { classifyCondition, classifyFailure, classifyRemark } from './classify-message.ts';

it.each([
  ['refusing to delete a cluster that has machines', 'refusal'],
  ['deletion is not supported', 'refusal'],
  ['dial tcp 10.0.0.1:5432: connect: connection refused', 'failure'],
  ['connect ECONNREFUSED 10.0.0.1:5432', 'failure'],
  ['the target machine actively refused it', 'failure'],
])('reads "%s" as a %s', (message, wanted) => {
  expect(classifyFailure(message)).toBe(wanted);
  expect(classifyCondition({ type: 'Ready', status: 'False', message })).toBe(wanted);
});

it.each([
  ['snapshot a/b is in use (being used to restore a PVC), will retry deletion', 'wait'],
  ["error syncing 'a/b': handler remove: waiting for machines to be deleted, requeuing", 'wait'],
  ['timed out waiting for the condition', 'failure'],
  ['error waiting for the stack: context deadline exceeded', 'failure'],
  ['failed to delete the network: it is in use', 'failure'],
  ['ResourceInUse: target group is currently in use by a listener, status code: 400', 'failure'],
  ['listen tcp :8080: bind: address already in use', 'failure'],
  ['api error OperationNotPermitted: the instance may not be terminated', 'failure'],
  ['unlink data: operation not permitted', 'failure'],
  ['deletion protection is enabled', 'refusal'],
  ['cannot reconcile: the cluster is paused', 'pause'],
  ['googleapi: Error 403: the project is suspended', 'failure'],
  ['no route to shop/paused or in-use-check', 'failure'],
])('reads the error "%s" as a %s', (message, wanted) => {
  expect(classifyFailure(message)).toBe(wanted);
});

it.each([
  ['Error processing "a": failed to detach', 'failure'],
  ['Deleting the failover group of error-pages', 'activity'],
  ['Deletion is processed: 1 succeeded; 0 failed.', 'activity'],
  ['finished with no errors', 'activity'],
  ['failed to get the bucket, assuming it is gone', 'activity'],
  ['The volume is no longer in use', 'activity'],
  ['Reconciliation is suspended for this object', 'pause'],
  ['Cluster still has descendants - need to requeue', 'wait'],
  ['3 objects remaining for deletion', 'wait'],
])('reads the remark "%s" as a %s', (message, wanted) => {
  expect(classifyRemark(message)).toBe(wanted);
});

it.each([
  ['Ready', 'False', 'AdminUserDeletionFailed', 'failure'],
  ['Ready', 'False', 'FailoverComplete', 'activity'],
  ['Synced', 'False', 'ReconcilePaused', 'pause'],
  ['Paused', 'True', '', 'pause'],
  ['Paused', 'False', 'NotPaused', undefined],
  ['Degraded', 'True', 'QuorumLost', 'failure'],
  ['Degraded', 'False', 'AsExpected', undefined],
  ['VolumesDetached', 'False', 'Busy', 'wait'],
  ['VolumesDetached', 'Unknown', 'DetachError', 'failure'],
  ['VolumesDetached', 'True', 'Done', 'activity'],
])('reads the condition %s=%s (%s) as %s', (type, status, reason, wanted) => {
  expect(classifyCondition({ type, status, reason })).toBe(wanted);
});
