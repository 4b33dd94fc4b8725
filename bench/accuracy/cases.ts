import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Manifest } from '../../src/model/object.ts';
import type { Ref } from '../../src/model/ref.ts';

/** An entry of the folder's index.json. `NAME.json` beside it is a List of the operator's install manifests. */
export interface Operator {
  name: string;
  finalizer: string | null;
  apiVersion: string;
  kind: string;
  objectNamespace?: string;
  spec?: Record<string, unknown>;
  /** The field manager that adds the finalizer. */
  manager: string | null;
  /** The workload that removes it. */
  controller: Ref | null;
  leases: { name: string; workload: string; namespace?: string; suffix?: string; manager?: string }[];
  /** What the operator has made, which outlives its uninstall. */
  runtime?: Manifest[];
}

export const STATES = ['healthy', 'scaled-to-zero', 'workload-deleted', 'uninstalled'] as const;

export interface Case {
  operator: Operator & { finalizer: string; controller: Ref };
  state: (typeof STATES)[number];
  /** The object that has the finalizer. */
  target: Ref;
}

export function operatorsIn(folder: string): Operator[] {
  return JSON.parse(readFileSync(join(folder, 'index.json'), 'utf8'));
}

export function manifestsOf(folder: string, { name }: Operator): Manifest[] {
  return JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8')).items;
}

export function casesOf({ finalizer, controller, ...rest }: Operator): Case[] {
  if (!finalizer || !controller) return [];
  const target = { apiVersion: rest.apiVersion, kind: rest.kind, namespace: rest.objectNamespace, name: 'sample' };
  return STATES.map((state) => ({ operator: { ...rest, finalizer, controller }, state, target }));
}

/** Whether the controller is still installed, running or not. */
export function isInstalled({ operator: { controller, runtime = [] }, state }: Case): boolean {
  const outlives = runtime.some(({ kind, metadata }) => kind === controller.kind && metadata.name === controller.name);
  return state === 'uninstalled' ? outlives : state !== 'workload-deleted';
}
