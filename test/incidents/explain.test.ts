// All the stagings share one cluster, so each answer must also hold among the other incidents' operators and troubles.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { unmoor as offline, targetOf } from '../support/cli.ts';
import { commandsOn, essence } from '../support/diagnosis.ts';
import { sampled } from '../support/sample.ts';
import {
  deadController,
  forcedApply,
  INCIDENTS,
  missingSibling,
  orphanBacklog,
  runawayCopies,
  startStage,
} from './staging/index.ts';

const ALIASES = sampled(['other'], [undefined, 'other']);
let stage;
let unmoor;

beforeAll(async () => {
  stage = await startStage(INCIDENTS.flatMap((incident) => ALIASES.map((alias) => [incident, alias])));
  unmoor = commandsOn(stage.plane);
});
afterAll(() => stage?.stop());

/** Asks once: a user does not ask again until the answer is right. A snapshot must then give the same. */
async function findingsOf(args) {
  const report = await unmoor.report(args);
  expect([report.code, report.gaps]).toEqual([1, []]);
  expect(essence(await unmoor.replay(args))).toEqual(essence(report));
  return report.findings;
}

const evidenceOf = ({ evidence }) => evidence.map(({ text }) => text).join('\n');
const leaksOf = ({ remedies }) => remedies.flatMap(({ leaks = [] }) => leaks).join('\n');
const address = ({ kind, namespace, name }) => ({ kind, namespace, name });

describe.concurrent.for(ALIASES)('with alias %s', { timeout: 240_000 }, (alias) => {
  it('missing-sibling: names the missing object, live and from pasted metadata with a log', async () => {
    const { cluster, sibling, finalizer, identifiers, controller, target, trigger } = await stage.install(
      missingSibling,
      { alias },
    );
    expect((await unmoor.report(['why', ...target])).findings).toEqual([]);
    await trigger();
    const answer = { cause: 'dependency-missing', object: cluster, culprit: address(sibling), finalizer, count: 1 };
    const findings = await findingsOf(['why', ...target]);
    expect(findings).toMatchObject([{ ...answer, confidence: 'certain' }]);
    for (const identifier of identifiers) expect(leaksOf(findings[0])).toContain(identifier);

    const { stdout } = await stage.plane.kubectl(['get', ...target, '-o', 'yaml']);
    const log = join(stage.plane.directory, `${alias}.log`);
    await writeFile(log, await controller.logs());
    const stdin = stdout.slice(0, stdout.indexOf('\nspec:'));
    const pasted = await offline(['why', ...target, '--from', '-', '--logs', log, '-o', 'json'], { stdin });
    expect(pasted.json().findings).toMatchObject([answer]);
    for (const identifier of identifiers) expect(leaksOf(pasted.json().findings[0])).toContain(identifier);
  });

  it('runaway-copies: counts the copies, and quotes the failing condition of their producer', async () => {
    const staged = await stage.install(runawayCopies, { alias, copies: 200 });
    await staged.trigger();
    for (const args of [
      ['scan', '-n', staged.namespace],
      ['why', ...staged.target],
    ]) {
      const { findings } = await unmoor.report(args);
      const answer = [{ cause: 'runaway', object: staged.copyType, culprit: staged.cluster }];
      expect(findings).toMatchObject(answer);
      expect(findings[0].count).toBeGreaterThanOrEqual(200);
      expect(findings[0].count).toBeLessThanOrEqual((await staged.listCopies()).length);
      expect(findings[0].summary).toMatch(/\d+ a (second|minute)/);
      expect(evidenceOf(findings[0])).toMatch(new RegExp(`${staged.condition}=False.*${staged.rejection}`));
      // The pile keeps growing, so its count and example may differ.
      expect((await unmoor.replay(args)).findings).toMatchObject(answer);
    }
    const healthy = targetOf({ ...staged.healthy, metadata: staged.healthy });
    expect(await unmoor.report(['why', ...healthy])).toMatchObject({ code: 0, findings: [] });
  });

  it('forced-apply: quotes a refusal that is in the log alone, and offers the rescue first', async () => {
    const { cluster, finalizer, refusal, controller, target, trigger } = await stage.install(forcedApply, { alias });
    await trigger();
    expect((await stage.plane.kubectl(['get', ...target, '-o', 'yaml'])).stdout).not.toContain(refusal);
    const findings = await findingsOf(['why', ...target]);
    expect(findings).toMatchObject([
      {
        cause: 'cleanup-failing',
        summary: expect.stringContaining(refusal),
        object: cluster,
        culprit: controller.workload,
        finalizer,
      },
    ]);
    expect(findings[0].remedies[0].command).toContain('--keep');
  });

  it('dead-controller: finds the four objects, and that their controller lived in the namespace', async () => {
    const { namespace, challenges, finalizer, target, trigger } = await stage.install(deadController, { alias });
    expect((await unmoor.report(['why', ...target])).findings).toEqual([]);
    await trigger();
    const findings = await findingsOf(['why', ...target]);
    expect(findings).toMatchObject([
      {
        cause: 'controller-gone',
        summary: expect.stringContaining(`lived in namespace ${namespace}`),
        count: 4,
        finalizer,
        chain: [{ kind: 'Namespace', name: namespace }],
      },
    ]);
    expect(challenges).toContainEqual(findings[0].object);
    expect(JSON.stringify(findings)).not.toContain('propagat');
  });

  it('orphan-backlog: tells Secrets that wait for the collector from those in use again', async () => {
    const { ownerKind, trigger, reinstall } = await stage.install(orphanBacklog, { alias, clusters: 3, bundles: 5 });
    const own = ({ findings }) => ({ findings: findings.filter(({ culprit }) => culprit?.kind === ownerKind) });
    expect(own(await unmoor.report(['scan'])).findings).toEqual([]);
    await trigger();
    await reinstall(2);
    const report = own(await unmoor.report(['scan']));
    expect(report.findings).toMatchObject([
      { cause: 'stale-owner', object: { kind: 'Secret' }, count: 6 },
      { cause: 'orphan', object: { kind: 'Secret' }, count: 9, summary: expect.stringMatching(/collector.* \d+s/) },
    ]);
    expect(essence(own(await unmoor.replay(['scan'])))).toEqual(essence(report));
  });
});
