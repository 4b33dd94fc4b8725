// `unmoor`: the engine behind the command line. Every export here is a promise, so there are few.

export * from './commands/connect.ts';
export type { CommandEvent } from './commands/host.ts';
export * from './library/changes.ts';
export { type Cluster, type ReadOptions, readCluster, readFiles, scan, why } from './library/diagnose.ts';
export type { ExecuteOptions, Plan, Result } from './library/plan.ts';
export type { Cause } from './model/causes.ts';
export { InputError, UnmoorError, UsageError } from './model/errors.ts';
export type { Ref } from './model/ref.ts';
export type { Repair } from './model/repair.ts';
export type { Confidence, Evidence, Finding, Gap, Impact, Remedy, Report, StepReport } from './model/report.ts';
