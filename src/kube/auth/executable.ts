import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';

type Environment = Record<string, string | undefined>;

const CMD_SPECIAL = /[()\][%!^"`<>&|;, *?]/g;

/** The file that a command stands for, as Go's `exec.LookPath` finds it. */
export function lookPath(command: string, env: Environment, platform = process.platform): string | undefined {
  const isWindows = platform === 'win32';
  const endings = isWindows ? (env.PATHEXT ?? '.com;.exe;.bat;.cmd').toLowerCase().split(';') : [''];
  const names = endings.some((ending) => command.toLowerCase().endsWith(ending))
    ? [command]
    : endings.map((ending) => command + ending);
  if (basename(command) !== command) return names.find(isExecutable);
  // A relative entry would run whatever lies in the current folder.
  const folders = (env.PATH ?? env.Path ?? '/usr/bin:/bin').split(delimiter).filter(isAbsolute);
  return folders.flatMap((folder) => names.map((name) => join(folder, name))).find(isExecutable);
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** What to give `spawn`. Node starts a Windows batch file only through cmd.exe, which would interpret its arguments. */
export function launchOf(
  path: string,
  args: readonly string[],
  env: Environment,
  platform = process.platform,
): { file: string; args: readonly string[]; windowsVerbatimArguments?: boolean } {
  if (platform !== 'win32' || !/\.(cmd|bat)$/i.test(path)) return { file: path, args };
  const escaped = (text: string): string => text.replace(CMD_SPECIAL, '^$&');
  // A doubled quote keeps cmd.exe within the quotes when the batch file passes its arguments on.
  const quoted = (arg: string): string => `"${arg.replace(/(\\*)("|$)/g, '$1$1$2$2')}"`;
  const line = [path, ...args.map(quoted)].map(escaped).join(' ');
  return { file: env.ComSpec ?? 'cmd.exe', args: ['/d', '/s', '/c', `"${line}"`], windowsVerbatimArguments: true };
}
