import type { KubeClient } from '../../kube/api.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { Finding, Report } from '../../model/report.ts';
import { shellCommand } from '../../model/shell.ts';
import type { DeleteStep, StepResult } from '../../model/step.ts';
import { describeObjects } from '../../plan/summary.ts';
import type { LateUse } from '../../plan/sweep/latecomers.ts';
import type { KindIndex } from '../../snapshot/kinds.ts';
import { nameOf } from '../context.ts';
import { Kinds } from '../kinds.ts';
import { readEach } from '../read-each.ts';
import { type Comeback, findComebacks } from './comebacks.ts';

export interface SweepRun {
  results: readonly StepResult[];
  run: string | undefined;
  /** `-n NAME` or `-A`. */
  scopeArgs: string[];
  connectionArgs: string[];
}

export type Aftermath = Required<Pick<Report, 'findings' | 'gaps' | 'warnings'>>;

const MOST_EXAMPLES = 5;

/** Reports the owners that came back during a sweep, by what became of their dependents. */
export async function recheckOwners(
  client: KubeClient,
  kinds: KindIndex,
  { results, run = '', scopeArgs, connectionArgs }: SweepRun,
): Promise<Aftermath> {
  const steps = new Map<KubeObject, DeleteStep>();
  for (const { step } of results) if (step.action === 'delete') steps.set(step.object, step);
  const { comebacks, gaps } = await findComebacks(client, kinds, [...steps.keys()]);

  const fates: Record<Fate, Comeback[]> = { missing: [], endangered: [], remade: [], adopted: [] };
  const wanted = comebacks.flatMap((comeback) => {
    const step = steps.get(comeback.dependent);
    return step ? { ...nameOf(step), resource: step.resource, comeback } : [];
  });
  await readEach({ client, kinds: new Kinds(client) }, wanted, {
    metadataOnly: true,
    found: ({ comeback }, live) => fates[fateOf(comeback, live)].push(comeback),
    unread: ({ comeback }) => fates.missing.push(comeback),
  });

  const command = (...args: string[]): string => shellCommand(['unmoor', ...args, ...connectionArgs]);
  const remade = describeObjects(fates.remade.map(({ dependent }) => dependent));
  return {
    findings: [
      ...finding(fates.missing, 'which is now gone, and may be missed', {
        summary: 'Bring the run back. What has an owner again is attached to it.',
        command: command('restore', run),
      }),
      ...finding(fates.endangered, 'which was spared, but still names the old owner', {
        summary: 'Re-attach it before the garbage collector takes it.',
        command: command('sweep', ...scopeArgs, '--adopt'),
      }),
    ],
    gaps,
    warnings:
      fates.remade.length > 0 ? [`The owner of ${remade} came back during the sweep, and has made it anew.`] : [],
  };
}

/** Reports what something began to use while the sweep was removing it. */
export function lateUseFindings(uses: readonly LateUse[], { run = '', connectionArgs }: SweepRun): Finding[] {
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
      culprit: refOf(first.used),
      evidence: uses.slice(0, MOST_EXAMPLES).map((use) => ({
        source: 'object',
        text: `${describeObject(use.user)} names ${describeObject(use.used)}, and did not when the sweep was planned`,
        object: refOf(use.user),
      })),
      remedies: [
        { summary: 'Bring the run back.', command: shellCommand(['unmoor', 'restore', run, ...connectionArgs]) },
      ],
    },
  ];
}

type Fate = 'missing' | 'endangered' | 'remade' | 'adopted';

function fateOf({ dependent, successor }: Comeback, live: KubeObject | undefined): Fate {
  if (!live) return 'missing';
  if (live.metadata.uid !== dependent.metadata.uid) return 'remade';
  if (isTerminating(live)) return 'missing';
  return ownersOf(live).some(({ uid }) => uid === successor.metadata.uid) ? 'adopted' : 'endangered';
}

function finding(comebacks: Comeback[], fate: string, remedy: Finding['remedies'][number]): Finding[] {
  const [first] = comebacks;
  if (!first) return [];
  const dependents = describeObjects(comebacks.map(({ dependent }) => dependent));
  const evidence = comebacks.slice(0, MOST_EXAMPLES).map(({ dependent, successor }) => ({
    source: 'owner',
    text: `${describeObject(successor)}, the owner of ${describeObject(dependent)}, exists again with a new UID`,
    object: refOf(successor),
  }));
  return [
    {
      cause: 'stale-owner',
      confidence: 'certain',
      summary: `An owner came back during the sweep for ${dependents}, ${fate}`,
      object: refOf(first.dependent),
      count: comebacks.length,
      culprit: refOf(first.successor),
      evidence,
      remedies: [remedy],
    },
  ];
}
