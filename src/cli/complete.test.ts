import { Command } from 'commander';
import { expect, test } from 'vitest';
import { answerCompletion } from './complete.ts';
import { outputOption } from './output.ts';

const program = new Command('tool');
program
  .command('why')
  .description('explain')
  .argument('<target...>')
  .addOption(outputOption())
  .option('--from <path>')
  .option('-A, --all');
program.command('guard').command('run').argument('[file]').option('-n, --namespace <name>');
program.command('secret', { hidden: true });

test.each([
  ['', 'why guard help :4'],
  ['help w', 'why :4'],
  ['guard r', 'run :4'],
  ['why --', '--output --from --all --help :4'],
  ['why -o ', 'text wide json yaml name html mermaid :4'],
  ['why --output=h', '--output=html :4'],
  ['why --output = j', 'json :4'],
  ['why --output =', 'text wide json yaml name html mermaid :4'],
  ['why -A x --from ', ':0'],
  ['why guard ', ':4'],
  ['guard run -n ', ':4'],
  ['guard run -n shop ', ':0'],
  ['guard run a.json ', ':4'],
])('after "%s" offers %s', (line, offer) => {
  expect(answerCompletion(program, line.split(' ')).replace(/\t.*/g, '').trim().replaceAll('\n', ' ')).toBe(offer);
});

test('describes what it offers', () => {
  expect(answerCompletion(program, ['w'])).toBe('why\texplain\n:4\n');
});
