import type { Catalogue } from '../../catalogue/catalogue.ts';
import type { Logger } from '../../controller/logger.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { describeObjects } from '../../diagnose/findings.ts';
import { Graph } from '../../graph/graph.ts';
import { follow } from '../../impact/follow.ts';
import { lossesIn } from '../../impact/losses.ts';
import type { KubeClient } from '../../kube/api.ts';
import { pause } from '../../kube/pause.ts';
import { messageOf } from '../../model/errors.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, groupKindOf, refOf } from '../../model/ref.ts';
import { shellCommand } from '../../model/shell.ts';
import type { Step } from '../../model/step.ts';
import { counted } from '../../model/wording.ts';
import { objectionsTo } from '../../plan/teardown/objections.ts';
import { refusalsFor } from '../../plan/would-destroy.ts';
import { isSecret } from '../../secrets/values.ts';
import { significanceOf } from '../mirror/changes.ts';
import type { Mirror } from '../mirror/mirror.ts';
import { watcherOf } from '../mirror/watcher.ts';
import { SYSTEM_DELETERS } from '../policies.ts';
import { isByParent, isOrphan, mayBeExcusedUnseen, withoutExcused } from './excuses.ts';
import { ALLOWED, type Deletion, type Ruling, UNCHECKED } from './review.ts';
import { stakesOf } from './stakes.ts';
import { Ties } from './ties.ts';

/** On the object to be deleted, with the value `true`. */
const OVERRIDE_ANNOTATION = 'unmoor.dev/allow-delete';

export interface GatekeeperOptions {
  catalogue: Catalogue;
  mode: 'warn' | 'deny';
  exemptUsers: readonly string[];
  log: Logger;
}

/** Milliseconds between two looks at the mirror. */
const CATCH_UP = 10;
const MOST_SHOWN = 3;
const AFTERMATH = 'This is only a warning. `unmoor delete` keeps a safe order, and `unmoor scan` shows what is stuck.';

/**
 * Rules on deletions from the mirror. Only an objection costs reads: someone who deletes in the right order may be
 * ahead of the watches, so what an objection rests on is first compared with the server.
 */
export class Gatekeeper {
  readonly #mirror: Mirror;
  readonly #client: KubeClient;
  readonly #options: GatekeeperOptions;
  readonly #exempt: Set<string>;
  readonly #ties: Ties;
  #isOutdated = true;

  constructor(mirror: Mirror, client: KubeClient, options: GatekeeperOptions) {
    this.#mirror = mirror;
    this.#client = watcherOf(client);
    this.#options = options;
    this.#exempt = new Set([...SYSTEM_DELETERS, ...options.exemptUsers]);
    this.#ties = new Ties(mirror.snapshot, options.catalogue);
    mirror.on('change', ({ type, object }) => {
      if (type === 'delete') this.#ties.remove(object.metadata.uid);
      else this.#ties.update([object]);
    });
    mirror.on('reset', () => {
      this.#isOutdated = true;
    });
  }

  /** Does now what the next request would otherwise have to wait for. */
  prepare(): void {
    if (this.#isOutdated) this.#ties.rebuild();
    this.#isOutdated = false;
  }

  /** `patience` is how many milliseconds a confirmation may take. */
  async rule(deletion: Deletion, patience: number): Promise<Ruling> {
    const { object, user } = deletion;
    if (this.#exempt.has(user) || isTerminating(object)) return ALLOWED;
    // Secrets are not watched by default, and the request itself brings this one.
    if (!this.#mirror.snapshot.isCurrent(groupKindOf(object)) && !isSecret(object)) return UNCHECKED;
    const objections = this.#mirror.showing(deletion.object, () => this.#objectionsTo(deletion));
    if (objections.length === 0) return ALLOWED;
    if (object.metadata.annotations?.[OVERRIDE_ANNOTATION] === 'true')
      return this.#decide(deletion, 'overridden', objections);
    return this.#confirm(deletion, objections, AbortSignal.timeout(patience));
  }

  async #confirm(deletion: Deletion, objections: readonly Diagnosis[], deadline: AbortSignal): Promise<Ruling> {
    const isUpToDate = await this.#isUpToDate(objections, deadline).catch((error) => {
      this.#options.log.warn({ err: messageOf(error) }, 'cannot confirm an objection');
      return undefined;
    });
    if (isUpToDate !== false) {
      // What is unconfirmed, or a guess, is worth a warning and never a refusal.
      const isGuess = objections[0]?.confidence === 'possible' || mayBeExcusedUnseen(this.#mirror.snapshot, deletion);
      const refuses = isUpToDate && this.#options.mode === 'deny' && !isGuess;
      return this.#decide(deletion, refuses ? 'denied' : 'warned', objections);
    }
    // Asking the server again is pointless until a watch has brought the change.
    const isAsBefore = (witness: KubeObject): boolean =>
      this.#mirror.snapshot.entryWithUid(witness.metadata.uid)?.object === witness;
    while (witnessesOf(objections, this.#mirror).every(isAsBefore) && !deadline.aborted)
      await pause(CATCH_UP, deadline);
    if (deadline.aborted) return UNCHECKED;
    const remaining = this.#mirror.showing(deletion.object, () => this.#objectionsTo(deletion));
    return remaining.length === 0 ? ALLOWED : this.#confirm(deletion, remaining, deadline);
  }

  /** The surest first. */
  #objectionsTo(deletion: Deletion): Diagnosis[] {
    this.prepare();
    const { snapshot } = this.#mirror;
    const graph = new Graph(snapshot, this.#options.catalogue);
    const target = snapshot.entryWithUid(deletion.object.metadata.uid)?.object;
    const resource = target && graph.resourceOf(target);
    if (!resource) return [];
    const step: Step = { action: 'delete', resource, object: target, propagation: deletion.propagation };
    const cascade = follow(graph, [step], this.#ties.relativesIn(graph));
    const losses = lossesIn(cascade, new Set([target.metadata.uid]));
    const stakes = stakesOf(graph, this.#ties, cascade);
    if ((!stakes && losses.length === 0) || isOrphan(graph, target) || isByParent(graph, deletion)) return [];
    const isGuess = ({ confidence }: Diagnosis): number => Number(confidence === 'possible');
    const stuck = stakes ? objectionsTo(graph, [target], stakes.cleanups, stakes.family) : [];
    return [...refusalsFor(cascade, losses, true), ...stuck]
      .flatMap((objection) => withoutExcused(graph, deletion, objection) ?? [])
      .sort((a, b) => isGuess(a) - isGuess(b));
  }

  async #isUpToDate(objections: readonly Diagnosis[], signal: AbortSignal): Promise<boolean> {
    const { snapshot, reader } = this.#mirror;
    const isUnchanged = async (previous: KubeObject): Promise<boolean> => {
      const { uid } = previous.metadata;
      const resource = snapshot.kinds.get(groupKindOf(previous));
      const metadataOnly = !snapshot.entryWithUid(uid)?.whole;
      const live = resource && (await this.#client.get(resource, previous.metadata, { metadataOnly, signal }));
      return (
        live?.metadata.uid === uid &&
        significanceOf({ type: 'update', previous, object: reader.keep(live) }) !== 'structure'
      );
    };
    return (await Promise.all(witnessesOf(objections, this.#mirror).map(isUnchanged))).every(Boolean);
  }

  #decide({ object, user, dryRun }: Deletion, decision: Ruling['decision'], objections: readonly Diagnosis[]): Ruling {
    const shown = objections.slice(0, MOST_SHOWN);
    const harms = shown.map(({ cause, summarise, objects }) => `${cause}: ${summarise(describeObjects(objects))}.`);
    this.#options.log.warn(
      { decision, dryRun, user, object: refOf(object), harms },
      `an objection to deleting ${describeObject(object)}`,
    );
    if (decision === 'overridden') return { decision, messages: harms };
    const hidden = objections.length - shown.length;
    const more = hidden > 0 ? [`And ${counted(hidden, 'more objection')}.`] : [];
    return {
      decision,
      messages: [...harms, ...more, ...(decision === 'denied' ? waysOut(object, shown) : [AFTERMATH])],
    };
  }
}

/** A Secret that came with the request needs no second look. */
function witnessesOf(objections: readonly Diagnosis[], { snapshot }: Mirror): KubeObject[] {
  const witnesses = objections.slice(0, MOST_SHOWN).map(({ objects }) => objects[0]);
  return witnesses.filter((object) => !isSecret(object) || snapshot.isCurrent(groupKindOf(object)));
}

function waysOut(object: KubeObject, objections: readonly Diagnosis[]): string[] {
  const advice = objections.flatMap(({ advice: [first] }) =>
    first?.argv ? `${first.summary.replace(/\.$/, '')}: \`${shellCommand(first.argv)}\`.` : [],
  );
  return [
    ...new Set(advice),
    `To delete it all the same, annotate this ${object.kind} with ${OVERRIDE_ANNOTATION}=true.`,
  ];
}
