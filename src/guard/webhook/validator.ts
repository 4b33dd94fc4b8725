import type { Catalogue } from '../../catalogue/catalogue.ts';
import type { Logger } from '../../controller/logger.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { instancesOf } from '../../graph/contents.ts';
import { Graph } from '../../graph/graph.ts';
import { helmReleaseOf } from '../../graph/identity.ts';
import type { KubeClient } from '../../kube/api.ts';
import { pause } from '../../kube/pause.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { messageOf } from '../../model/errors.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeKinds, describeObject, groupKindOf, refOf } from '../../model/ref.ts';
import { shellCommand } from '../../model/shell.ts';
import { counted } from '../../model/wording.ts';
import { isSecret } from '../../secrets/values.ts';
import { significanceOf } from '../cache/changes.ts';
import type { ClusterCache } from '../cache/cluster-cache.ts';
import { withoutGet } from '../cache/without-get.ts';
import { SYSTEM_DELETERS } from '../policies.ts';
import { mayBeExemptUnseen } from './exemptions.ts';
import { isDeployed, ReferenceIndex } from './reference-index.ts';
import { type AdmissionResult, ALLOWED, type DeleteAttempt, UNCHECKED } from './review.ts';
import { isOfProtection, isSure, objectionsAgainst } from './ruling.ts';
import { Turns } from './turns.ts';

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
const MOST_WORKLOADS = 4;
const ONLY_A_WARNING =
  'This is only a warning. `unmoor delete` keeps a safe order, and `unmoor scan` shows what is stuck.';
const OUT_OF_TIME: AdmissionResult = {
  decision: 'unchecked',
  messages: ['There was no time to check this deletion. `unmoor scan` shows what is stuck.'],
};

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
  readonly #turns = new Turns();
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

  /** Begins what the next request would otherwise have to wait for. */
  prepare(): void {
    if (!this.#isOutdated) return;
    this.#isOutdated = false;
    this.#references.restart();
    this.#turns
      .run(this.#references.catchUp())
      .catch((error) => this.#options.log.warn({ err: messageOf(error) }, 'cannot index the objects'));
  }

  /** It answers soon after the deadline at the latest. */
  async rule(deletion: DeleteAttempt, deadline: AbortSignal): Promise<AdmissionResult> {
    const { object, user } = deletion;
    if (this.#exempt.has(user) || isTerminating(object)) return ALLOWED;
    // Secrets are not watched by default, and the request itself brings this one.
    if (!this.#cache.snapshot.isCurrent(groupKindOf(object)) && !isSecret(object)) return UNCHECKED;
    const objections = await this.#objectionsTo(deletion, deadline);
    if (!objections) return OUT_OF_TIME;
    if (objections.length === 0) return ALLOWED;
    if (object.metadata.annotations?.[OVERRIDE_ANNOTATION] === 'true')
      return this.#decide(deletion, 'overridden', objections);
    const witnesses = this.#witnessesOf(deletion, objections);
    const isUpToDate = await this.#isUpToDate(witnesses, deadline).catch((error) => {
      this.#options.log.warn({ err: messageOf(error) }, 'cannot confirm an objection');
      return undefined;
    });
    if (isUpToDate !== false) {
      const refuses = objections.some((objection) => this.#isGround(deletion, objection, isUpToDate === true));
      return this.#decide(deletion, refuses ? 'denied' : 'warned', objections);
    }
    // Asking the server again is pointless until a watch has brought the change.
    const isAsBefore = (witness: KubeObject): boolean =>
      this.#cache.snapshot.entryWithUid(witness.metadata.uid)?.object === witness;
    while (witnesses.every(isAsBefore) && !deadline.aborted) await pause(CATCH_UP, deadline);
    return deadline.aborted ? UNCHECKED : this.rule(deletion, deadline);
  }

  /** Whether to refuse for it. Any other objection is a warning. */
  #isGround(deletion: DeleteAttempt, objection: Diagnosis, isConfirmed: boolean): boolean {
    if (this.#options.mode !== 'deny' || !isSure(objection)) return false;
    if (mayBeExemptUnseen(this.#cache.snapshot, deletion)) return false;
    // A refusal can be tried again, and a loss cannot be undone. So a slow server does not lift protection.
    if (isOfProtection(objection)) return true;
    // The server reports only one refusal. A probe comes with a plan that mends the order, and must hear the others.
    return isConfirmed && !deletion.isProbe;
  }

  /** Undefined when time has run out. */
  #objectionsTo(deletion: DeleteAttempt, deadline: AbortSignal): Promise<Diagnosis[] | undefined> {
    this.prepare();
    const graph = new Graph(this.#cache.snapshot, this.#options.catalogue);
    const steps = objectionsAgainst(graph, this.#references, deletion);
    return this.#turns.run({ next: () => this.#cache.showing(deletion.object, () => steps.next()) }, deadline);
  }

  /**
   * An objection to a CRD may rest on its having objects. An upgrade changes a workload a moment before it deletes what
   * that used. A Secret that came with the request needs no second look.
   */
  #witnessesOf({ object }: DeleteAttempt, objections: readonly Diagnosis[]): KubeObject[] {
    const { snapshot } = this.#cache;
    const graph = new Graph(snapshot, this.#options.catalogue);
    const instances = isKind(object, builtin.crd) ? instancesOf(graph, object).objects : [];
    const named = objections.slice(0, MOST_SHOWN).map(({ objects }) => objects[0]);
    const users = [...this.#references.referrersOf(refOf(object)), ...this.#references.associatesOf(object)];
    const workloads = objections.some(isOfProtection) ? [] : [...new Set(users.filter(isDeployed))];
    return [...new Set([...named, ...instances.slice(0, 1), ...workloads.slice(0, MOST_WORKLOADS)])].filter(
      (it) => !isSecret(it) || snapshot.isCurrent(groupKindOf(it)),
    );
  }

  async #isUpToDate(witnesses: readonly KubeObject[], signal: AbortSignal): Promise<boolean> {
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
    return (await Promise.all(witnesses.map(isUnchanged))).every(Boolean);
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
    if (decision !== 'denied') return { decision, messages: [...harms, ...more, ONLY_A_WARNING] };
    return { decision, messages: [...harms, ...more, ...waysOut(object, shown)], warnings: forHelm(object, harms) };
  }
}

/** `helm uninstall` goes on after a refusal and then says only that it failed. It does print warnings. */
function forHelm(object: KubeObject, [harm]: readonly string[]): string[] {
  const [namespace, name] = helmReleaseOf(object)?.split('/') ?? [];
  if (!namespace || !name) return [];
  const command = shellCommand(['unmoor', 'delete', '--helm-release', name, '-n', namespace, '--dry-run']);
  const refusal = `refused: ${harm} To remove the release in order: \`${command}\`.`;
  if (!isDeployed(object)) return [refusal];
  // No webhook is asked about a webhook configuration. With no revision, a rollback would go one further back.
  const rollback = shellCommand(['helm', 'rollback', name, 'REVISION', '-n', namespace]);
  return [
    refusal,
    `An uninstall goes on to delete the rest, webhook configurations too. To put that back: \`${rollback}\`, with the last revision in \`helm history\`.`,
  ];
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
