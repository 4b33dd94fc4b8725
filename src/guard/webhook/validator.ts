import type { Catalogue } from '../../catalogue/catalogue.ts';
import type { Logger } from '../../controller/logger.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { Graph } from '../../graph/graph.ts';
import { follow } from '../../impact/follow.ts';
import { lossesIn } from '../../impact/losses.ts';
import type { KubeClient } from '../../kube/api.ts';
import { pause } from '../../kube/pause.ts';
import { messageOf } from '../../model/errors.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeKinds, describeObject, groupKindOf, refOf } from '../../model/ref.ts';
import { shellCommand } from '../../model/shell.ts';
import type { Step } from '../../model/step.ts';
import { counted } from '../../model/wording.ts';
import { objectionsTo } from '../../plan/teardown/objections.ts';
import { refusalsFor } from '../../plan/would-destroy.ts';
import { isSecret } from '../../secrets/values.ts';
import { significanceOf } from '../cache/changes.ts';
import type { ClusterCache } from '../cache/cluster-cache.ts';
import { withoutGet } from '../cache/without-get.ts';
import { SYSTEM_DELETERS } from '../policies.ts';
import { atRiskIn } from './at-risk.ts';
import { isByParent, isOrphan, mayBeExemptUnseen, withoutExempt } from './exemptions.ts';
import { ReferenceIndex } from './reference-index.ts';
import { type AdmissionResult, ALLOWED, type DeleteAttempt, UNCHECKED } from './review.ts';

/** On the object to be deleted, with the value `true`. */
const OVERRIDE_ANNOTATION = 'unmoor.dev/allow-delete';

export interface ValidatorOptions {
  catalogue: Catalogue;
  mode: 'warn' | 'deny';
  exemptUsers: readonly string[];
  log: Logger;
}

/** Milliseconds between two looks at the cache. */
const CATCH_UP = 10;
const MOST_SHOWN = 3;
const ONLY_A_WARNING =
  'This is only a warning. `unmoor delete` keeps a safe order, and `unmoor scan` shows what is stuck.';

/**
 * Rules on deletions from the cache. Only an objection costs reads: someone who deletes in the right order may be
 * ahead of the watches, so what an objection rests on is first compared with the server.
 */
export class Validator {
  readonly #cache: ClusterCache;
  readonly #client: KubeClient;
  readonly #options: ValidatorOptions;
  readonly #exempt: Set<string>;
  readonly #references: ReferenceIndex;
  #isOutdated = true;

  constructor(cache: ClusterCache, client: KubeClient, options: ValidatorOptions) {
    this.#cache = cache;
    this.#client = withoutGet(client);
    this.#options = options;
    this.#exempt = new Set([...SYSTEM_DELETERS, ...options.exemptUsers]);
    this.#references = new ReferenceIndex(cache.snapshot, options.catalogue);
    cache.on('change', ({ type, object }) => {
      if (type === 'delete') this.#references.remove(object.metadata.uid);
      else this.#references.update([object]);
    });
    cache.on('reset', () => {
      this.#isOutdated = true;
    });
  }

  /** Does now what the next request would otherwise have to wait for. */
  prepare(): void {
    if (this.#isOutdated) this.#references.rebuild();
    this.#isOutdated = false;
  }

  /** `timeout` is how many milliseconds a confirmation may take. */
  async rule(deletion: DeleteAttempt, timeout: number): Promise<AdmissionResult> {
    const { object, user } = deletion;
    if (this.#exempt.has(user) || isTerminating(object)) return ALLOWED;
    // Secrets are not watched by default, and the request itself brings this one.
    if (!this.#cache.snapshot.isCurrent(groupKindOf(object)) && !isSecret(object)) return UNCHECKED;
    const objections = this.#cache.showing(deletion.object, () => this.#objectionsTo(deletion));
    if (objections.length === 0) return ALLOWED;
    if (object.metadata.annotations?.[OVERRIDE_ANNOTATION] === 'true')
      return this.#decide(deletion, 'overridden', objections);
    return this.#confirm(deletion, objections, AbortSignal.timeout(timeout));
  }

  async #confirm(
    deletion: DeleteAttempt,
    objections: readonly Diagnosis[],
    deadline: AbortSignal,
  ): Promise<AdmissionResult> {
    const isUpToDate = await this.#isUpToDate(objections, deadline).catch((error) => {
      this.#options.log.warn({ err: messageOf(error) }, 'cannot confirm an objection');
      return undefined;
    });
    if (isUpToDate !== false) {
      // What is unconfirmed, or a guess, is worth a warning and never a refusal.
      const isGuess = objections[0]?.confidence === 'possible' || mayBeExemptUnseen(this.#cache.snapshot, deletion);
      const refuses = isUpToDate && this.#options.mode === 'deny' && !isGuess;
      return this.#decide(deletion, refuses ? 'denied' : 'warned', objections);
    }
    // Asking the server again is pointless until a watch has brought the change.
    const isAsBefore = (witness: KubeObject): boolean =>
      this.#cache.snapshot.entryWithUid(witness.metadata.uid)?.object === witness;
    while (witnessesOf(objections, this.#cache).every(isAsBefore) && !deadline.aborted) await pause(CATCH_UP, deadline);
    if (deadline.aborted) return UNCHECKED;
    const remaining = this.#cache.showing(deletion.object, () => this.#objectionsTo(deletion));
    return remaining.length === 0 ? ALLOWED : this.#confirm(deletion, remaining, deadline);
  }

  /** The surest first. */
  #objectionsTo(deletion: DeleteAttempt): Diagnosis[] {
    this.prepare();
    const { snapshot } = this.#cache;
    const graph = new Graph(snapshot, this.#options.catalogue);
    const target = snapshot.entryWithUid(deletion.object.metadata.uid)?.object;
    const resource = target && graph.resourceOf(target);
    if (!resource) return [];
    const step: Step = { action: 'delete', resource, object: target, propagation: deletion.propagation };
    const cascade = follow(graph, [step], this.#references.relativesIn(graph));
    const losses = lossesIn(cascade, new Set([target.metadata.uid]));
    const atRisk = atRiskIn(graph, this.#references, cascade);
    if ((!atRisk && losses.length === 0) || isOrphan(graph, target) || isByParent(graph, deletion)) return [];
    const isGuess = ({ confidence }: Diagnosis): number => Number(confidence === 'possible');
    const stuck = atRisk ? objectionsTo(graph, [target], atRisk.cleanups, atRisk.removed) : [];
    return [...refusalsFor(cascade, losses, true), ...stuck]
      .flatMap((objection) => withoutExempt(graph, deletion, objection) ?? [])
      .sort((a, b) => isGuess(a) - isGuess(b));
  }

  async #isUpToDate(objections: readonly Diagnosis[], signal: AbortSignal): Promise<boolean> {
    const { snapshot, reader } = this.#cache;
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
    return (await Promise.all(witnessesOf(objections, this.#cache).map(isUnchanged))).every(Boolean);
  }

  #decide(
    { object, user, dryRun }: DeleteAttempt,
    decision: AdmissionResult['decision'],
    objections: readonly Diagnosis[],
  ): AdmissionResult {
    const shown = objections.slice(0, MOST_SHOWN);
    const harms = shown.map(({ cause, summarise, objects }) => `${cause}: ${summarise(describeKinds(objects))}.`);
    this.#options.log.warn(
      { decision, dryRun, user, object: refOf(object), harms },
      `an objection to deleting ${describeObject(object)}`,
    );
    if (decision === 'overridden') return { decision, messages: harms };
    const hidden = objections.length - shown.length;
    const more = hidden > 0 ? [`And ${counted(hidden, 'more objection')}.`] : [];
    return {
      decision,
      messages: [...harms, ...more, ...(decision === 'denied' ? waysOut(object, shown) : [ONLY_A_WARNING])],
    };
  }
}

/** A Secret that came with the request needs no second look. */
function witnessesOf(objections: readonly Diagnosis[], { snapshot }: ClusterCache): KubeObject[] {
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
