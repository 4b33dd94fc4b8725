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
program.command('delete').argument('[target...]').option('-n, --namespace <name>').option('--context <name>');
program.command('secret', { hidden: true });

async function source(query, { namespace = 'default' }) {
  if (query.of === 'objects') return [`${query.type}-in-${namespace}`, 'system:node', '$(reboot)'];
  return { kinds: ['secrets', 'deployments.apps'], namespaces: ['shop'], contexts: ['arn:aws/prod'] }[query.of];
}

test.each([
  ['', 'why guard delete help :4'],
  ['help w', 'why :4'],
  ['guard r', 'run :4'],
  ['why --', '--output --from --all --help :4'],
  ['why -o ', 'text wide json yaml name html mermaid :4'],
  ['why --output=h', '--output=html :4'],
  ['why --output = j', 'json :4'],
  ['why --output =', 'text wide json yaml name html mermaid :4'],
  ['why -A x --from ', ':0'],
  ['why --from x guard ', ':4'],
  ['guard run -n ', 'shop :4'],
  ['guard run -n shop ', ':0'],
  ['guard run a.json ', ':4'],
  ['delete ', 'deployments.apps secrets :4'],
  ['delete pods,s', 'pods,secrets :4'],
  ['delete cm ', 'cm-in-default system:node :4'],
  ['delete cm system:node ', 'cm-in-default :4'],
  ['-n shop delete cm/c', 'cm/cm-in-shop :4'],
  ['delete -n = shop cm c', 'cm-in-shop :4'],
  ['delete cm/a s', 'secrets/ :6'],
  ['delete cm system : n', 'node :4'],
  ['delete cm system :', 'node :4'],
  ['delete --context=', '--context=arn:aws/prod :4'],
  ['delete -n=s', '-n=shop :4'],
])('after "%s" offers %s', async (line, offer) => {
  expect(
    (await answerCompletion(program, line.split(' '), source)).replace(/\t.*/g, '').trim().replaceAll('\n', ' '),
  ).toBe(offer);
});

test('describes what it offers', async () => {
  expect(await answerCompletion(program, ['w'], source)).toBe('why\texplain\n:4\n');
});
