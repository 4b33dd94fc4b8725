import type { KubeClient } from '../../kube/api.ts';
import { builtin } from '../../model/builtins.ts';
import { kindKey } from '../../snapshot/kinds.ts';

/** A schema can take a megabyte, and is dropped only once its page has been parsed. */
const CRDS_PER_PAGE = 25;

/**
 * A client for someone who may only list and watch. It gets an object by listing its name, which is just as fresh.
 * The right to `get` on a wildcard would take in subresources such as `nodes/proxy` and `pods/exec`.
 */
export function withoutGet(client: KubeClient): KubeClient {
  return {
    ...client,
    async get(resource, { namespace, name }, options): ReturnType<KubeClient['get']> {
      const fieldSelector = `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
      const { items } = await client.list(resource, { ...options, namespace, fieldSelector });
      // An aggregated API may ignore the selector.
      return items.find(({ metadata }) => metadata.name === name);
    },
    list(resource, options): ReturnType<KubeClient['list']> {
      const pageSize = kindKey(resource) === kindKey(builtin.crd) ? CRDS_PER_PAGE : undefined;
      return client.list(resource, { pageSize, ...options });
    },
  };
}
