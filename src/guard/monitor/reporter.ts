import type { EventRecorder } from '../../controller/events.ts';
import type { Logger } from '../../controller/logger.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { toFindings } from '../../diagnose/findings.ts';
import { namespaceState } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { isProblem } from '../../model/causes.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { printable } from '../../model/printable.ts';
import { describeKinds, describeRef, groupKindOf, nameKey } from '../../model/ref.ts';
import type { Finding, Gap } from '../../model/report.ts';
import { listed } from '../../model/wording.ts';

/** Thousands of objects with one cause must not become thousands of writes. */
const MOST_EVENTS = { perDiagnosis: 20, atOnce: 200 };
const LONGEST_MESSAGE = 1000;

/** Tells of each finding once: in the log, and in an Event on what is stuck. */
export class Reporter {
  readonly #log: Logger;
  readonly #recorder: EventRecorder;
  readonly #quotesLogs: boolean;
  readonly #logged = new Map<string, Finding>();
  #gaps = '';
  #unseenGroups = '';
  #recorded = new Set<string>();
  #writing = Promise.resolve();

  constructor(log: Logger, recorder: EventRecorder, quotesLogs: boolean) {
    this.#log = log;
    this.#recorder = recorder;
    this.#quotesLogs = quotesLogs;
  }

  logFindings(graph: Graph, diagnoses: readonly Diagnosis[]): void {
    const findings = new Map(
      toFindings(graph, diagnoses.filter(isProblem)).map((finding) => [keyOf(finding), finding]),
    );
    for (const [key, { cause, object }] of this.#logged) {
      if (findings.has(key)) continue;
      this.#log.info({ cause, object }, 'a finding has cleared');
      this.#logged.delete(key);
    }
    for (const [key, finding] of findings) {
      if (isStillTrue(this.#logged.get(key), finding)) continue;
      this.#log.warn({ finding }, finding.summary);
      this.#logged.set(key, finding);
    }
  }

  logGaps(gaps: readonly Gap[]): void {
    const resources = [...new Set(gaps.map(({ resource }) => resource))];
    if (resources.join() === this.#gaps) return;
    this.#gaps = resources.join();
    // To be refused Secrets is the default, and no cause for alarm.
    const trouble = gaps.find(({ resource }) => resource !== 'secrets');
    const { reason } = trouble ?? gaps[0] ?? {};
    if (gaps.length === 0) this.#log.info('everything can be read again');
    else this.#log[trouble ? 'warn' : 'info']({ resources, reason }, `cannot read ${listed(resources)}`);
  }

  logUnseenGroups(groups: readonly string[]): void {
    if (groups.join() === this.#unseenGroups) return;
    this.#unseenGroups = groups.join();
    const advice = '`helm upgrade` grants the API groups that exist now';
    if (groups.length === 0) this.#log.info('every API group is in sight again');
    else this.#log.warn({ groups }, `out of sight: ${listed(groups)}; ${advice}`);
  }

  /** Writes in the background, one at a time. An object gets another Event only when its diagnosis changes. */
  recordEvents(graph: Graph, diagnoses: readonly Diagnosis[]): void {
    const notices = diagnoses
      .filter(isProblem)
      .flatMap((diagnosis) => addresseesOf(graph, diagnosis).map((object) => ({ diagnosis, object })))
      .map((notice) => ({ ...notice, key: `${notice.object.metadata.uid} ${causeKey(notice.diagnosis)}` }));
    const fresh = notices.filter(({ key }) => !this.#recorded.has(key)).slice(0, MOST_EVENTS.atOnce);
    this.#recorded = new Set([...notices.filter(({ key }) => this.#recorded.has(key)), ...fresh].map(({ key }) => key));
    for (const { diagnosis, object } of fresh) {
      const message = messageOf(diagnosis, object, this.#quotesLogs);
      const notice = { type: 'Warning', reason: reasonOf(diagnosis), message } as const;
      this.#writing = this.#writing.then(() => this.#recorder.record(object, notice));
    }
  }
}

/** As many as may get an Event. */
export function stuckObjectsOf({ cause, chain, objects }: Diagnosis): KubeObject[] {
  if (cause === 'release-stuck') return objects;
  return [...chain, ...objects].filter(isTerminating).slice(0, MOST_EVENTS.perDiagnosis);
}

/** A terminating namespace accepts no Events, but its own go to `default`. */
function addresseesOf(graph: Graph, diagnosis: Diagnosis): KubeObject[] {
  return stuckObjectsOf(diagnosis).filter(
    ({ metadata: { namespace } }) => !namespace || ['active', 'unknown'].includes(namespaceState(graph, namespace)),
  );
}

/** `controller-gone` as `ControllerGone`. */
function reasonOf({ cause }: Diagnosis): string {
  return cause.replace(/(?:^|-)(\w)/g, (_, letter: string) => letter.toUpperCase());
}

/** A controller's log is for whoever runs it, and an Event is for anyone in the object's namespace. */
function messageOf(diagnosis: Diagnosis, addressee: KubeObject, quotesLogs: boolean): string {
  const { summarise, objects, advice, evidence, finalizer, culprit } = diagnosis;
  const subject = describeKinds(objects.includes(addressee) ? [addressee] : objects);
  // What is said of a Helm release never quotes its hook's log.
  const mayQuoteLog =
    !quotesLogs && diagnosis.cause !== 'release-stuck' && evidence.some(({ source }) => source === 'log');
  const text = mayQuoteLog
    ? `The deletion of ${subject} is stuck${finalizer ? ` on finalizer ${finalizer}` : ''}${culprit ? `; look at ${describeRef(culprit)}` : ''}. The controller's log says why, and \`unmoor why\` quotes it.`
    : `${summarise(subject)}. ${advice[0]?.summary ?? ''}`;
  return printable(text.trim()).slice(0, LONGEST_MESSAGE);
}

export function causeKey({ cause, culprit, finalizer }: Pick<Finding, 'cause' | 'culprit' | 'finalizer'>): string {
  return `${cause} ${finalizer} ${culprit && nameKey(culprit)}`;
}

/** The example of a group of orphans changes as the garbage collector works, and is no news. */
function isBacklog({ cause }: Finding): boolean {
  return cause === 'orphan' || cause === 'stale-owner';
}

function keyOf(finding: Finding): string {
  return `${groupKindOf(finding.object)} ${isBacklog(finding) ? finding.cause : causeKey(finding)}`;
}

/** Once all the objects that the log has named are cured, it must name one that is not. */
function isStillTrue(logged: Finding | undefined, finding: Finding): boolean {
  const named = new Set(logged?.objects.map(nameKey));
  return logged !== undefined && (isBacklog(finding) || finding.objects.some((ref) => named.has(nameKey(ref))));
}
