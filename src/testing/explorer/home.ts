import { mkdir, readdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';

/**
 * Makes `path` a home folder that has all of `home` but its clusters. Many programs take `~/.kube/config` and never
 * look at `KUBECONFIG`, and would otherwise be run, and killed halfway, on the user's own cluster.
 */
export async function mirrorHome(home: string, path: string, kubeconfig: string): Promise<void> {
  await mkdir(join(path, '.kube'), { recursive: true });
  await symlink(kubeconfig, join(path, '.kube', 'config'));
  // An account in a container may have no home.
  const names = await readdir(home).catch(() => []);
  await Promise.all(
    names.filter((name) => name !== '.kube').map((name) => symlink(join(home, name), join(path, name))),
  );
}
