import type { Readable } from 'node:stream';
import type { ConnectOptions, KubeClient } from '../kube/api.ts';

export interface ClusterRequest {
  /** A client, which stays open; or how to make one for the length of the command. Default: as kubectl would. */
  cluster?: KubeClient | ConnectOptions;
  /** Files that extend the catalogue. */
  rules?: string[];
  /** What `-` in place of a file stands for. */
  stdin?: Readable;
  /** The flags that take a suggested command to the same cluster. */
  connectionArgs?: readonly string[];
}

export async function withClient<T>(
  { cluster = {} }: ClusterRequest,
  options: ConnectOptions,
  work: (client: KubeClient) => Promise<T>,
): Promise<T> {
  if ('destination' in cluster) return work(cluster);
  const { connect } = await import('../kube/connect.ts');
  const client = await connect({ ...cluster, ...options });
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}
