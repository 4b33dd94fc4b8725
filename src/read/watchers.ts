import type { KubeClient } from '../kube/api.ts';

const WATCHES = /^apiserver_longrunning_requests\{(.*\bverb="WATCH".*)\} (\S+)/gm;

/** The open watches on each resource, at any version and scope, from the metrics of the API server that answers. */
export async function countWatchers(client: KubeClient, signal?: AbortSignal): Promise<Record<string, number>> {
  const page = await client.request({ method: 'GET', path: '/metrics', headers: { accept: 'text/plain' }, signal });
  const counts = new Map<string, number>();
  for (const [, labels = '', value] of String(page).matchAll(WATCHES)) {
    const name = [/\bresource="([^"]+)/, /\bgroup="([^"]+)/]
      .flatMap((label) => label.exec(labels)?.[1] ?? [])
      .join('.');
    counts.set(name, (counts.get(name) ?? 0) + (Number(value) || 0));
  }
  return Object.fromEntries(counts);
}
