import { toFindings } from '../../../diagnose/findings.ts';
import { UnmoorError } from '../../../model/errors.ts';
import { isUninstallRecord } from '../../../model/helm.ts';
import { type KubeObject, uidOf } from '../../../model/object.ts';
import type { HelmRelease } from '../../../plan/helm/release.ts';
import { planUninstall, splitTeardown, type Uninstall } from '../../../plan/helm/uninstall.ts';
import type { Change, Conclusion } from '../../change.ts';
import type { Asked } from '../asked.ts';
import { firstRound } from '../first-round.ts';
import { TeardownRunner } from '../runner.ts';
import { nextRound, type Round } from '../survey.ts';
import { HookRunner } from './hooks.ts';
import { readHelmRelease, type StoredHelmRelease } from './records.ts';

interface UninstallRound extends Round {
  release: HelmRelease;
  uninstall: Uninstall;
}

type Stage = () => Promise<Conclusion | undefined>;

/** What `helm uninstall` does, with an ordered teardown in the place of its deletes. */
export async function uninstallHelmRelease(
  change: Change,
  name: string,
  asked: Asked,
): Promise<Conclusion | undefined> {
  const read = (): Promise<StoredHelmRelease> =>
    readHelmRelease(change.client, name, asked.namespace ?? asked.defaultNamespace);
  const first = await change.agree<UninstallRound>(async (agreed) => propose(change, asked, await read(), agreed));
  if (!first) return undefined;

  const { release, uninstall } = first;
  const { saves, due, progress, tidied, notes } = uninstall;
  const hooks = new HookRunner(change, release);
  const teardown = new TeardownRunner(change, first);
  let { records } = release;
  const checkRecords: Stage = async () => {
    records = stillOurs(records, (await read()).release);
    return { finished: true };
  };
  const lookAgain: Stage = async () => ((await teardown.lookAgain({ records })) ? { finished: true } : undefined);
  const preDelete: Stage[] = [
    async () => ({ finished: (await change.run({ waves: [saves] })).finished }),
    () => hooks.run(due['pre-delete']),
    () => hooks.recordProgress(progress),
    () => hooks.tidy(tidied),
    checkRecords,
    lookAgain,
  ];
  const postDelete: Stage[] = [() => hooks.run(due['post-delete']), () => hooks.tidy(due['post-delete']), lookAgain];
  const ending = await inTurn([
    ...(tidied.length > 0 || progress.length > 0 ? preDelete : []),
    () => teardown.finish((waves) => splitTeardown({ ...release, records }, waves).objects),
    checkRecords,
    ...(due['post-delete'].length > 0 ? postDelete : []),
    () => teardown.finish((waves) => splitTeardown({ ...release, records }, waves).records),
  ]);
  return teardown.conclude(ending, notes);
}

async function propose(
  change: Change,
  asked: Asked,
  { release, nextRecord }: StoredHelmRelease,
  agreed?: UninstallRound,
): Promise<UninstallRound> {
  const versionOf = ({ records }: HelmRelease): string | undefined => records[0]?.metadata.resourceVersion;
  const isSame = agreed && versionOf(agreed.release) === versionOf(release);
  const round = isSame ? await nextRound(change, agreed) : await firstRound(change, { ...asked, release });
  const options = { noHooks: asked.noHooks, nextRecord };
  const planned = await round.inspector.ask((graph) => planUninstall(graph, release, round.survey.result, options));
  const { result: uninstall, graph, gaps } = planned;
  return {
    ...round,
    plan: { ...round.plan, waves: uninstall.waves },
    asks: isSame ? uninstall.added : undefined,
    refusals: [...(round.refusals ?? []), ...toFindings(graph, uninstall.refusals)],
    gaps: [...(round.gaps ?? []), ...gaps],
    warnings: [...(round.warnings ?? []), ...uninstall.notes, ...uninstall.warnings],
    release,
    uninstall,
  };
}

/** A revision that someone else has added is a release that nobody agreed to remove. */
function stillOurs(known: readonly KubeObject[], { name, records }: HelmRelease): KubeObject[] {
  const uids = new Set(known.map(uidOf));
  if (records.every((record) => uids.has(record.metadata.uid) || isUninstallRecord(record))) return records;
  throw new UnmoorError('helm', `Helm release ${name} was installed or upgraded during the run`);
}

/** Up to the first that does not finish. */
async function inTurn(stages: readonly Stage[]): Promise<Conclusion | undefined> {
  let ending: Conclusion | undefined;
  for (const stage of stages) {
    ending = await stage();
    if (!ending?.finished) break;
  }
  return ending;
}
