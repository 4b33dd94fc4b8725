import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** The `.kube` folder, found as kubectl finds it. */
export function kubeFolder(env: Record<string, string | undefined>, platform = process.platform): string | undefined {
  // A caller that gives its own environment has not asked for this user's home folder.
  const home = (platform === 'win32' ? windowsHome(env) : env.HOME) || (env === process.env ? homedir() : undefined);
  return home && join(home, '.kube');
}

/** Windows has three. The one with a kubeconfig wins. */
function windowsHome({
  HOME,
  HOMEDRIVE,
  HOMEPATH,
  USERPROFILE,
}: Record<string, string | undefined>): string | undefined {
  const onDrive = HOMEDRIVE && HOMEPATH && HOMEDRIVE + HOMEPATH;
  return (
    [HOME, onDrive, USERPROFILE].find((home) => home && existsSync(join(home, '.kube', 'config'))) ??
    [HOME, USERPROFILE, onDrive].find((home) => home && existsSync(home))
  );
}
