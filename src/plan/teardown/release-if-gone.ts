// `--release-if-gone`: the releases that `fix --force` would make of what a teardown deletes.

import { explain } from '../../diagnose/diagnose.ts';
import { unchained } from '../../diagnose/diagnosis.ts';
import type { Graph } from '../../graph/graph.ts';
import { hasCleanup } from '../../graph/traits.ts';
import { groupBy } from '../../model/collections.ts';
import { isTerminating, uidOf } from '../../model/object.ts';
import type { ReleaseStep, Step } from '../../model/step.ts';
import { planReleases } from '../repair/finalizers.ts';
import { withoutController } from './refusals.ts';
import { ancestorsOf, type Scope } from './scope.ts';
import type { TeardownWave } from './steps.ts';

export interface Releases {
  /** Their objects are terminating, and this reading proves their controllers gone. */
  ready: ReleaseStep[];
  /** Shown and agreed to with the rest. Each is made only once a later reading finds it ready. */
  postponed: ReleaseStep[];
}

export const NO_RELEASES: Releases = { ready: [], postponed: [] };

export function releasesIn(graph: Graph, scope: Scope): Releases {
  const stuck = scope.objects.filter((object) => isTerminating(object) && hasCleanup(graph, object));
  const foreseen = withoutController(graph, scope).filter(({ objects }) => !isTerminating(objects[0]));
  const diagnoses = [...explain(graph, stuck), ...unchained(foreseen)];
  const options = { force: true, finalizers: [] };
  const { ready, postponed } = planReleases(graph, { targets: [], diagnoses, options });
  return { ready, postponed };
}

/** The waves to run: the ready releases come before the first delete, and end a round. */
export function withReleases(waves: readonly TeardownWave[], { members }: Scope, releases: Releases): TeardownWave[] {
  // It is no use to wait for an object that goes only after a release, nor for the owners that may wait for it.
  const held = releases.postponed.flatMap(({ object }) => members.get(uidOf(object)) ?? []);
  const uids = new Set([...held, ...ancestorsOf(held)].map(({ object }) => uidOf(object)));
  const adapt = (step: Step): Step =>
    step.action === 'delete' && !isTerminating(step.object) && uids.has(uidOf(step.object))
      ? { ...step, linger: true }
      : step;
  const adapted = waves.map((wave) => ({ ...wave, steps: wave.steps.map(adapt) }));
  if (releases.ready.length === 0) return adapted;
  const removes = ({ steps }: TeardownWave): boolean =>
    steps.some(({ action }) => action === 'delete' || action === 'wait');
  return [
    ...adapted.filter((wave) => !removes(wave)),
    { steps: releases.ready, needsFreshLook: true },
    ...adapted.filter(removes).map((wave) => ({ ...wave, needsFreshLook: true })),
  ];
}

/** The waves to agree to: each postponed release follows the delete of its object. */
export function foreseenWaves(waves: readonly TeardownWave[], { postponed }: Releases): Step[][] {
  const deletedIn = new Map(
    waves.flatMap((wave) =>
      wave.steps.flatMap((step) => (step.action === 'delete' ? [[uidOf(step.object), wave] as const] : [])),
    ),
  );
  const after = groupBy(postponed, ({ object }) => deletedIn.get(uidOf(object)) ?? waves.at(-1));
  return waves.flatMap((wave) => [wave.steps, after.get(wave) ?? []]).filter(({ length }) => length > 0);
}
