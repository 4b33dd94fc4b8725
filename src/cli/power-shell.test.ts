import { expect, test } from 'vitest';
import { forPowerShell, isPowerShell } from './power-shell.ts';

test.each([
  ['--kubeconfig=C:\\kube\\prod.yaml', '--kubeconfig=C:\\kube\\prod.yaml'],
  ['pods,secrets', "'pods,secrets'"],
  ['-o=jsonpath.a', "'-o=jsonpath.a'"],
  ["role/it's $x", "'role/it''s $x'"],
  ['it’s', "'it’’s'"],
  ['a\n"$b', '"a$([char]10)$([char]34)$([char]36)b"'],
])('%j is quoted as %s', (word, quoted) => {
  const { findings } = forPowerShell({ findings: [{ remedies: [{ argv: ['kubectl', word] }] }] });
  expect(findings[0].remedies[0].command).toBe(`kubectl ${quoted}`);
});

test('Git Bash and other systems keep POSIX quoting', () => {
  const asked = [
    isPowerShell({}, 'win32'),
    isPowerShell({ SHELL: '/usr/bin/bash' }, 'win32'),
    isPowerShell({}, 'linux'),
  ];
  expect(asked).toEqual([true, false, false]);
});
