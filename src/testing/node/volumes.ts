import { mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { type Fields, recordsAt, stringAt } from '../../model/fields.ts';
import { dataOf, fieldOf, type PodScope } from './environment.ts';

export interface VolumeScope extends PodScope {
  /** Holds the volumes, which the Pod's containers share. */
  podFolder: string;
  token: string;
}

/**
 * Makes `root` afresh, with a link to each of the container's volumes at its mount path, and gives those paths.
 * A volume that is not made from API objects is an empty folder.
 */
export async function mountVolumes(scope: VolumeScope, container: Fields, root: string): Promise<string[]> {
  await rm(root, { recursive: true, force: true });
  const mounts = recordsAt(container, 'volumeMounts')
    .map(({ name, subPath = '', mountPath }) => ({ name, subPath, path: resolve('/', String(mountPath)) }))
    .sort((a, b) => a.path.length - b.path.length);
  for (const { name, subPath, path } of mounts) {
    const volume = recordsAt(scope.pod, 'spec.volumes').find((one) => one.name === name) ?? {};
    const folder = join(scope.podFolder, `${name}.volume`);
    await mkdir(folder, { recursive: true });
    for (const source of [volume, ...recordsAt(volume, 'projected.sources')]) {
      for (const [file, content] of await filesOf(scope, source)) await writeFile(await vacate(folder, file), content);
    }
    await symlink(join(folder, String(subPath)), await vacate(root, path));
  }
  await mkdir(join(root, 'tmp'), { recursive: true });
  return mounts.map(({ path }) => path);
}

/** Points the mount paths in an argument or a variable, such as `--socket=unix:///csi/csi.sock`, into `root`. */
export function relocate(text: string, mountPaths: readonly string[], root: string): string {
  return text.replace(/(?<=^|[=,\s]|:\/\/)\/[^,\s]*/g, (path) =>
    mountPaths.some((mount) => `${path}/`.startsWith(`${mount}/`)) ? root + path : path,
  );
}

async function filesOf(scope: VolumeScope, source: Fields): Promise<[string, string | Buffer][]> {
  const tokenPath = stringAt(source, 'serviceAccountToken.path');
  if (tokenPath) return [[tokenPath, scope.token]];
  const data = await dataOf(scope, source);
  const items = recordsAt(source.secret ?? source.configMap ?? source.downwardAPI, 'items');
  if (items.length === 0) return [...data];
  return items.flatMap((item) => {
    const fieldPath = stringAt(item, 'fieldRef.fieldPath');
    const content = fieldPath ? fieldOf(scope.pod, fieldPath) : data.get(String(item.key));
    return content === undefined ? [] : [[String(item.path), content]];
  });
}

async function vacate(folder: string, name: string): Promise<string> {
  const path = join(folder, name);
  await mkdir(dirname(path), { recursive: true });
  await rm(path, { recursive: true, force: true });
  return path;
}
