// A CronJob keeps its runs apart by the list of Jobs in its status, and never adds to it a Job that it did not start.
import { cronJobOf } from '../../graph/transient.ts';
import { stringAt } from '../../model/fields.ts';
import { isFinishedJob, isHalfRevived } from '../revive.ts';
import type { Saved, SavedRun } from './run.ts';

/** By name. The CronJob's own saved status may be older than they are. */
export function runningJobsOf(run: SavedRun, cronJob: Saved): string[] {
  const jobs = run.dependentsOf(cronJob).map(({ object }) => object);
  return jobs.filter((job) => cronJobOf(job) && !isFinishedJob(job)).map(({ metadata }) => metadata.name);
}

/** Why a Job must stay away: its CronJob is running without it, and allows one run at a time. */
export function overlapOf(run: SavedRun, { object }: Saved): string | undefined {
  const ref = cronJobOf(object);
  const cronJob = ref && run.live(ref);
  if (!cronJob || isHalfRevived(cronJob) || stringAt(cronJob, 'spec.concurrencyPolicy') === 'Allow') return undefined;
  return 'its run was cut short, and a new one could overlap the next run of its CronJob, which does not allow that';
}
