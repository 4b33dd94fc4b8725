import { claimRefOf } from '../../graph/claims.ts';
import type { Graph } from '../../graph/graph.ts';
import { parseSelector } from '../../graph/selector-text.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { UsageError } from '../../model/errors.ts';
import { stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { listed } from '../../model/wording.ts';
import { withBelongings } from '../../plan/restore/pick.ts';
import type { Saved } from '../../plan/restore/run.ts';
import { isContent } from '../../plan/restore/snapshots.ts';
import { resolveTargets } from '../../read/targets.ts';
import type { KindIndex } from '../../snapshot/kinds.ts';

/** What to take out of a run. Each one that is given narrows the choice. */
export interface ObjectChoice {
  /** Only what the run removed from this namespace. */
  namespace?: string;
  /** Only these, written `TYPE/NAME`, with what went because they did. */
  targets?: string[];
  /** The same for the objects that had these labels. */
  selector?: string;
}

export function chooseObjects(graph: Graph, all: readonly Saved[], choice: ObjectChoice): Saved[] {
  const { namespace, targets = [], selector } = choice;
  const within = all.filter(({ object }) => namespace === undefined || isWithin(namespace, object));
  if (targets.length === 0 && selector === undefined) return within;
  const named = targets.length > 0 ? targets.flatMap((target) => bearersOf(graph.kinds, within, target)) : within;
  const matches = parseSelector(selector ?? '');
  return withBelongings(
    graph,
    all,
    named.filter(({ object }) => matches(object)),
  );
}

/** A slip in one name must not pass for a restore of all that was asked for. */
export function checkChoice(graph: Graph, run: string, all: readonly Saved[], choice: ObjectChoice): void {
  const { namespace, targets = [], selector } = choice;
  const within = chooseObjects(graph, all, { namespace });
  const where = namespace === undefined ? '' : ` in ${namespace}`;
  for (const target of targets) {
    const homes = new Set(bearersOf(graph.kinds, within, target).map(({ object }) => object.metadata.namespace ?? ''));
    if (homes.size === 0) throw new UsageError(`run ${run} has no ${target}${where}; see unmoor restore --list`);
    if (homes.size > 1) throw new UsageError(`run ${run} has a ${target} in ${listed([...homes])}; choose one with -n`);
  }
  if (all.length > 0 && chooseObjects(graph, all, choice).length === 0)
    throw new UsageError(`run ${run} removed nothing${where}${selector ? ` with the labels ${selector}` : ''}`);
}

function bearersOf(kinds: KindIndex, saved: readonly Saved[], target: string): Saved[] {
  return resolveTargets(kinds, [target], undefined).flatMap(({ resource, ref }) =>
    saved.filter(({ object }) => object.metadata.name === ref.name && isKind(object, resource)),
  );
}

/** A volume or a snapshot's content counts as part of the namespace that it served. */
function isWithin(namespace: string, object: KubeObject): boolean {
  if (isKind(object, builtin.namespace)) return object.metadata.name === namespace;
  if (isContent(object)) return stringAt(object, 'spec.volumeSnapshotRef.namespace') === namespace;
  return (claimRefOf(object) ?? object.metadata).namespace === namespace;
}
