// All that a host needs of the Kubernetes client, to keep one open across commands.

export type { ConnectOptions, KubeClient } from '../kube/api.ts';
export { connect } from '../kube/connect.ts';
export { ApiError, ConnectionError } from '../kube/errors.ts';
