import { SECOND } from '../../model/duration.ts';
import { printable } from '../../model/printable.ts';
import { describeFailure, headlineOf, type RunResult } from './failure.ts';

const SKIPPED = { skipped: 'skipped as asked', unreached: 'the run never came to this point', untried: 'not tried' };

/** One test case for each run. */
export function junitOf(results: readonly RunResult[]): string {
  const failures = results.filter(({ outcome }) => outcome === 'failed').length;
  const errors = results.filter(({ outcome }) => outcome === 'aborted').length;
  const skipped = results.filter(({ outcome }) => outcome in SKIPPED).length;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<testsuites>',
    `  <testsuite name="unmoor explore" tests="${results.length}" failures="${failures}" errors="${errors}" skipped="${skipped}">`,
    ...results.map((result) => {
      const time = (result.duration / SECOND).toFixed(3);
      return `    <testcase classname="unmoor.explore" name="${xml(result.id)}" time="${time}">${bodyOf(result)}</testcase>`;
    }),
    '  </testsuite>',
    '</testsuites>\n',
  ].join('\n');
}

function bodyOf(result: RunResult): string {
  if (result.outcome === 'passed') return '';
  if (result.outcome === 'aborted') return `<error>${result.reason.split('\n').map(xml).join('\n')}</error>`;
  if (result.outcome !== 'failed') return `<skipped message="${SKIPPED[result.outcome]}"/>`;
  const { failure } = result;
  const text = describeFailure(failure).map(xml).join('\n');
  return `<failure type="${failure.problem}" message="${xml(headlineOf(failure))}">${text}</failure>`;
}

/** An operator's log may hold characters that XML does not allow in any spelling. */
function xml(line: string): string {
  return printable(line)
    .replace(/[\p{Cs}\uFFFE\uFFFF]/gu, '\uFFFD')
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
