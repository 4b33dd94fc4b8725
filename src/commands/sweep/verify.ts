import { evidenceAbout } from '../../diagnose/evidence.ts';
import { addressOf } from '../../execute/context.ts';
import { readEach } from '../../execute/read-each.ts';
import type { KubeClient } from '../../kube/api.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject, describeObjects, refOf } from '../../model/ref.ts';
import type { Evidence, Finding, Report } from '../../model/report.ts';
import type { DeleteStep, StepResult } from '../../model/step.ts';
import type { NewReferrer } from '../../plan/sweep/new-referrers.ts';
import type { KindIndex } from '../../snapshot/kinds.ts';
import { findRecreatedOwners, type RecreatedOwner } from './recreated-owners.ts';

export interface SweepRun {
  results: readonly StepResult[];
  run: string | undefined;
  /** `-n NAME` or `-A`. */
  scopeArgs: string[];
}

export type Verification = Required<Pick<Report, 'findings' | 'gaps' | 'warnings'>>;

const MOST_EXAMPLES = 5;

/** Reports the owners that came back during a sweep, by what became of their dependents. */
export async function recheckOwners(
  client: KubeClient,
  kinds: KindIndex,
  { results, run = '', scopeArgs }: SweepRun,
): Promise<Verification> {
  const steps = new Map<KubeObject, DeleteStep>();
  for (const { step } of results) if (step.action === 'delete') steps.set(step.object, step);
  const { recreations, gaps } = await findRecreatedOwners(client, kinds, [...steps.keys()]);

  const fates: Record<Fate, RecreatedOwner[]> = { missing: [], endangered: [], remade: [], adopted: [] };
  const wanted = recreations.flatMap((recreated) => {
    const step = steps.get(recreated.dependent);
    return step ? { ...addressOf(step), recreated } : [];
  });
  await readEach(client, wanted, {
    metadataOnly: true,
    found: ({ recreated }, live) => fates[fateOf(recreated, live)].push(recreated),
    unread: ({ recreated }) => fates.missing.push(recreated),
  });

  const remade = describeObjects(fates.remade.map(({ dependent }) => dependent));
  return {
    findings: [
      ...finding(fates.missing, 'which is now gone, and may be missed', {
        summary: 'Bring the run back. What has an owner again is attached to it.',
        argv: ['unmoor', 'restore', run],
      }),
      ...finding(fates.endangered, 'which was spared, but still names the old owner', {
        summary: 'Re-attach it before the garbage collector takes it.',
        argv: ['unmoor', 'sweep', ...scopeArgs, '--adopt'],
      }),
    ],
    gaps,
    warnings:
      fates.remade.length > 0 ? [`The owner of ${remade} came back during the sweep, and has made it anew.`] : [],
  };
}

/** Reports what something began to use while the sweep was removing it. */
export function newReferrerFindings(uses: readonly NewReferrer[], { run = '' }: SweepRun): Finding[] {
  const [first] = uses;
  if (!first) return [];
  const users = [...new Set(uses.map(({ user }) => user))];
  const used = [...new Set(uses.map((use) => use.used))];
  return [
    {
      cause: 'dependency-missing',
      confidence: 'likely',
      summary: `${describeObjects(users)} began to use ${describeObjects(used)}, which the sweep was removing`,
      object: refOf(first.user),
      count: users.length,
      objects: users.map(refOf),
      culprit: refOf(first.used),
      evidence: uses
        .slice(0, MOST_EXAMPLES)
        .map(({ user, used }) =>
          evidenceAbout(user, `names ${describeObject(used)}, and did not when the sweep was planned`, 'object'),
        ),
      remedies: [{ summary: 'Bring the run back.', argv: ['unmoor', 'restore', run] }],
    },
  ];
}

type Fate = 'missing' | 'endangered' | 'remade' | 'adopted';

function fateOf({ dependent, successor }: RecreatedOwner, live: KubeObject | undefined): Fate {
  if (!live) return 'missing';
  if (live.metadata.uid !== dependent.metadata.uid) return 'remade';
  if (isTerminating(live)) return 'missing';
  return ownersOf(live).some(({ uid }) => uid === successor.metadata.uid) ? 'adopted' : 'endangered';
}

function finding(recreations: RecreatedOwner[], fate: string, remedy: Finding['remedies'][number]): Finding[] {
  const [first] = recreations;
  if (!first) return [];
  const dependents = describeObjects(recreations.map(({ dependent }) => dependent));
  const evidence = recreations.slice(0, MOST_EXAMPLES).map(
    ({ dependent, successor }): Evidence => ({
      source: 'owner',
      text: `${describeObject(successor)}, the owner of ${describeObject(dependent)}, exists again with a new UID`,
      object: refOf(successor),
    }),
  );
  return [
    {
      cause: 'stale-owner',
      confidence: 'certain',
      summary: `An owner came back during the sweep for ${dependents}, ${fate}`,
      object: refOf(first.dependent),
      count: recreations.length,
      objects: recreations.map(({ dependent }) => refOf(dependent)),
      culprit: refOf(first.successor),
      evidence,
      remedies: [remedy],
    },
  ];
}
