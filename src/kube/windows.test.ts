import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { launchOf, lookPath } from './auth/executable.ts';
import { kubeFolder } from './config/home.ts';

const root = mkdtempSync(join(tmpdir(), 'unmoor-windows-'));
afterAll(() => rmSync(root, { recursive: true }));
const [bare, configured] = [join(root, 'bare'), join(root, 'configured')];
for (const home of [bare, configured]) mkdirSync(join(home, '.kube'), { recursive: true });
writeFileSync(join(configured, '.kube', 'config'), '');
for (const name of ['az', 'az.cmd']) writeFileSync(join(root, name), '', { mode: 0o700 });

test.each([
  ['win32', { HOME: bare, USERPROFILE: configured }, configured],
  ['win32', { HOMEDRIVE: root, HOMEPATH: '/configured', USERPROFILE: bare }, configured],
  ['win32', { HOME: join(root, 'missing'), USERPROFILE: bare }, bare],
  ['linux', { HOME: bare, USERPROFILE: configured }, bare],
])('the home folder on %s, case %#', (platform, env, home) => {
  expect(kubeFolder(env, platform)).toBe(join(home, '.kube'));
});

test('on Windows a command is found by its ending', () => {
  expect(lookPath('az', { Path: root, PATHEXT: '.EXE;.CMD' }, 'win32')).toBe(join(root, 'az.cmd'));
  expect(lookPath('az.cmd', { Path: root }, 'win32')).toBe(join(root, 'az.cmd'));
  expect(lookPath('az', { PATH: root }, 'linux')).toBe(join(root, 'az'));
});

test('a batch file goes through cmd.exe, with nothing left for it to interpret', () => {
  expect(launchOf('C:\\Program Files\\az.cmd', ['a&b', '%X%', 'say "hi"', 'C:\\'], {}, 'win32')).toEqual({
    file: 'cmd.exe',
    args: ['/d', '/s', '/c', String.raw`"C:\Program^ Files\az.cmd ^"a^&b^" ^"^%X^%^" ^"say^ ^"^"hi^"^"^" ^"C:\\^""`],
    windowsVerbatimArguments: true,
  });
  expect(launchOf('C:\\aws.exe', ['a&b'], {}, 'win32')).toEqual({ file: 'C:\\aws.exe', args: ['a&b'] });
});
