// What a kubelet gives a container from its Pod, and from Secrets and ConfigMaps.
import type { KubeClient } from '../../kube/api.ts';
import { builtin } from '../../model/builtins.ts';
import { type Fields, isRecord, recordsAt, stringAt, valueAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';

export type Variables = Record<string, string>;

export interface PodScope {
  client: KubeClient;
  pod: KubeObject;
}

export async function environmentOf(scope: PodScope, container: Fields): Promise<Variables> {
  const env: Variables = {};
  for (const { prefix = '', secretRef, configMapRef } of recordsAt(container, 'envFrom')) {
    const data = await dataOf(scope, { secret: secretRef, configMap: configMapRef });
    for (const [key, value] of data) env[`${prefix}${key}`] = value.toString();
  }
  for (const variable of recordsAt(container, 'env')) {
    const { valueFrom } = variable;
    const value = isRecord(valueFrom) ? await resolve(scope, valueFrom) : expand(String(variable.value ?? ''), env);
    if (value !== undefined) env[String(variable.name)] = value;
  }
  return env;
}

/** `$(NAME)` is replaced if it is defined, and `$$` is one dollar sign. */
export function expand(text: string, env: Variables): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (match, name?: string) => {
    if (name === undefined) return '$';
    return Object.hasOwn(env, name) ? String(env[name]) : match;
  });
}

/** A path of the downward API, such as `metadata.name` or `metadata.labels['app']`. */
export function fieldOf(pod: KubeObject, fieldPath: string): string {
  const [, path = fieldPath, key] = /^(.*)\['(.*)'\]$/.exec(fieldPath) ?? [];
  const value = valueAt(pod, path);
  if (!isRecord(value)) return String(value ?? '');
  if (key !== undefined) return String(value[key] ?? '');
  return Object.entries(value)
    .map(([name, text]) => `${name}=${JSON.stringify(text)}`)
    .join('\n');
}

/** The content of the Secret or ConfigMap that one of the references names. It must exist unless it is optional. */
export async function dataOf(
  { client, pod }: PodScope,
  { secret, configMap }: { secret?: unknown; configMap?: unknown },
): Promise<Map<string, Buffer>> {
  const reference = secret ?? configMap;
  const resource = secret ? builtin.secret : builtin.configMap;
  const name = stringAt(reference, 'name') ?? stringAt(reference, 'secretName');
  const holder = name ? await client.get(resource, { namespace: pod.metadata.namespace, name }) : {};
  if (!holder && !valueAt(reference, 'optional')) throw new Error(`${resource.kind} "${name}" not found`);
  const decode = (path: string, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(valueAt(holder, path) ?? {}).map(([key, value]) => [key, Buffer.from(String(value), encoding)]);
  return new Map([...decode('data', secret ? 'base64' : 'utf8'), ...decode('binaryData', 'base64')]);
}

async function resolve(scope: PodScope, source: Fields): Promise<string | undefined> {
  const fieldPath = stringAt(source, 'fieldRef.fieldPath');
  if (fieldPath) return fieldOf(scope.pod, fieldPath);
  const { secretKeyRef: secret, configMapKeyRef: configMap } = source;
  const reference = secret ?? configMap;
  // There are no limits here, so a reference to one is left unset.
  if (!isRecord(reference)) return undefined;
  const value = (await dataOf(scope, { secret, configMap })).get(String(reference.key));
  if (!value && !reference.optional) throw new Error(`couldn't find key ${reference.key} in ${reference.name}`);
  return value?.toString();
}
