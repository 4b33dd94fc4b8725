// The controller could go on, and holds back: it waits for something, or has been told to.
import type { Graph } from '../../graph/graph.ts';
import { needsOf } from '../../graph/needs.ts';
import { liveOwnersOf } from '../../graph/owners.ts';
import { isRecord } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, groupOf, refOf } from '../../model/ref.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import { type Brake, brakeOf } from '../../model/status-words.ts';
import { isBuiltInGroup } from '../../snapshot/kinds.ts';
import { kubectl, quote } from '../advice.ts';
import { ageOf } from '../case.ts';
import { wordsOf } from '../classify-message.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { controllerEvidence, type FinalizerContext } from '../finalizer-context.ts';
import { keepAdvice } from '../keep.ts';
import { inProgress, logAdvice } from '../progress.ts';
import { isStale, isStanding, isWait, type Symptom } from '../symptom.ts';
import { isComplaint } from '../symptoms.ts';

/** A field, an annotation or a label that tells a controller to hold back. */
interface Setting {
  brake: Brake;
  on: KubeObject;
  /** `spec.paused`, `annotation example.com/paused`. */
  where: string;
  /** The command that lifts it. */
  argv: string[];
}

/** The surest first. */
const WORDING: Record<Brake, { state: string; advice: string }> = {
  pause: { state: 'it is paused', advice: 'If the deletion is meant, lift the pause, and the controller will go on.' },
  hook: {
    state: 'it waits for a hook',
    advice:
      'The program that set the hook removes it when its work is done. Only if that will never happen, remove it yourself.',
  },
  suspension: {
    state: 'it is suspended',
    advice: 'If the deletion is meant, resume it, and the controller will go on.',
  },
  protection: { state: 'it is protected', advice: 'If the deletion is meant, lift the protection.' },
};

/** The controller says that it holds back, and has not failed since. */
export function declaredWait(context: FinalizerContext): Verdict | undefined {
  const { graph, symptoms } = context;
  const complaint = symptoms.findIndex(isComplaint);
  const current = symptoms.filter(
    (symptom, index) => !symptom.isAside && (isStanding(symptom) || complaint < 0 || index < complaint),
  );
  // A pause is logged once and then the controller is silent, so it is the setting that shows whether it lasts.
  const pause = current.find(({ messageClass }) => messageClass === 'pause');
  const paused = pause && settingsAround(context).find(({ brake }) => brake === 'pause' || brake === 'suspension');
  if (paused) return heldBy(context, [paused], 'likely', pause);

  const wait = current.find((it) => it.messageClass === 'wait' && it.isDeliberate && !isStale(it, graph.now));
  if (!wait) return undefined;
  if (!/\bhooks?\b/.test(wordsOf(wait.fullText))) return waiting(context, wait, 'likely');
  const hooks = settingsOf(graph, context.object).filter(({ brake }) => brake === 'hook');
  return hooks.length > 0 ? heldBy(context, hooks, 'likely', wait) : waiting(context, wait, 'likely');
}

/** Nobody says so, but the object has a setting that by convention stops its controller. */
export function heldBySetting(context: FinalizerContext): Verdict | undefined {
  const settings = settingsAround(context);
  const [first] = settings;
  if (!first) return undefined;
  const isPlain =
    first.on.metadata.uid === context.object.metadata.uid && (first.brake === 'pause' || first.brake === 'hook');
  if (!isPlain && ageOf(context) < context.stuckAfter) return undefined;
  const alike = settings.filter(({ brake, on }) => brake === first.brake && on === first.on);
  return heldBy(context, alike, isPlain ? 'likely' : 'possible');
}

/** The controller says that it is waiting, and nothing has changed. That is how any cleanup begins. */
export function lastingWait(context: FinalizerContext): Verdict | undefined {
  const { graph, finalizer, symptoms } = context;
  const wait = symptoms.find(isWait);
  if (!wait || (wait.on && graph.find(wait.on).state === 'absent')) return undefined;
  if (ageOf(context) < context.stuckAfter)
    return inProgress(context, quote(wait.message), [wait.evidence, ...controllerEvidence(context)], finalizer);
  return waiting(context, wait, isStale(wait, graph.now) ? 'possible' : 'likely');
}

function waiting(context: FinalizerContext, wait: Symptom, confidence: Confidence): Verdict {
  const { object, finalizer } = context;
  const how = wait.isDeliberate ? 'on purpose' : 'while its controller waits';
  const advice = wait.isDeliberate
    ? { summary: 'If the deletion is meant, remove what still uses or holds it.' }
    : logAdvice(context, 'Find what it waits for, and clear that.');
  return {
    cause: 'in-use',
    confidence,
    detail: wait.message,
    summarise: (what) => `Finalizer ${finalizer} keeps ${what} ${how}: "${quote(wait.message)}"`,
    objects: [object],
    finalizer,
    evidence: [wait.evidence, ...controllerEvidence(context)],
    advice: [advice, ...keepAdvice(context)],
  };
}

function heldBy(
  context: FinalizerContext,
  settings: readonly Setting[],
  confidence: Confidence,
  said?: Symptom,
): Verdict {
  const { object, finalizer } = context;
  const [{ brake, on }] = settings as [Setting];
  const isOwn = on.metadata.uid === object.metadata.uid;
  const detail = `${WORDING[brake].state}, by ${settings.map(({ where }) => where).join(' and ')}${isOwn ? '' : ` of ${describeObject(on)}`}`;
  const evidence = settings.map(
    ({ where }): Evidence => ({ source: 'object', text: `${describeObject(on)} has ${where} set`, object: refOf(on) }),
  );
  return {
    cause: 'in-use',
    confidence,
    detail,
    summarise: (what) => `Finalizer ${finalizer} keeps ${what} on purpose: ${detail}`,
    objects: [object],
    culprit: isOwn ? undefined : refOf(on),
    finalizer,
    evidence: [...(said ? [said.evidence] : []), ...evidence, ...controllerEvidence(context)],
    advice: [...settings.map(({ argv }): Advice => ({ summary: WORDING[brake].advice, argv })), ...keepAdvice(context)],
    resumes: true,
  };
}

/** The object's own settings, then the pauses of its owners and of what it refers to, which may cover it too. */
function settingsAround({ graph, object }: FinalizerContext): Setting[] {
  const referents = needsOf(graph, object).flatMap(({ to }) => {
    const found = isCustom(to) ? graph.find(to) : undefined;
    return found?.state === 'present' ? [found.object] : [];
  });
  const others = [...liveOwnersOf(graph, object).filter(isCustom), ...referents];
  const inherited = others.flatMap((other) => settingsOf(graph, other)).filter(({ brake }) => brake === 'pause');
  return [...settingsOf(graph, object), ...inherited];
}

function settingsOf(graph: Graph, on: KubeObject): Setting[] {
  const ref = refOf(on);
  // A paused Deployment or a suspended Job is deleted like any other.
  const spec = isCustom(on) ? graph.whole(on)?.spec : undefined;
  const fields = Object.entries(isRecord(spec) ? spec : {}).flatMap(([key, value]) => {
    const brake = value === true && brakeOf(key, 'true');
    const patch = JSON.stringify({ spec: { [key]: false } });
    return brake
      ? { brake, on, where: `spec.${key}`, argv: kubectl(graph, 'patch', ref, '--type=merge', '-p', patch) }
      : [];
  });
  const marks = (noun: string, verb: string, marked: Record<string, string> = {}): Setting[] =>
    Object.entries(marked).flatMap(([key, value]) => {
      const brake = brakeOf(key, value);
      return brake ? { brake, on, where: `${noun} ${key}`, argv: kubectl(graph, verb, ref, `${key}-`) } : [];
    });
  const all = [
    ...fields,
    ...marks('annotation', 'annotate', on.metadata.annotations),
    ...marks('label', 'label', on.metadata.labels),
  ];
  const order = Object.keys(WORDING);
  return all.sort((a, b) => order.indexOf(a.brake) - order.indexOf(b.brake));
}

function isCustom({ apiVersion = '' }: { apiVersion?: string }): boolean {
  return !isBuiltInGroup(groupOf(apiVersion));
}
