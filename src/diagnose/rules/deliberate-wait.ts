// The controller could go on, and holds back: it waits for something, or has been told to.
import type { Graph } from '../../graph/graph.ts';
import { needsOf } from '../../graph/needs.ts';
import { liveOwnersOf } from '../../graph/owners.ts';
import { isCustom } from '../../graph/traits.ts';
import { isRecord } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { Confidence } from '../../model/report.ts';
import { type Brake, brakeOf } from '../../model/status-words.ts';
import { kubectl, kubectlPatch, quote } from '../advice.ts';
import { ageOf } from '../case.ts';
import { isAboutDeletion, wordsOf } from '../classify-message.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { evidenceAbout } from '../evidence.ts';
import { controllerEvidence, type FinalizerContext, onFinalizer } from '../finalizer-context.ts';
import { keepAdvice } from '../keep.ts';
import { releaseAdvice } from '../leaks.ts';
import { inProgress, isServed, logAdvice } from '../progress.ts';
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
  if (pause && isStanding(pause)) return waiting(context, pause, 'likely');

  const wait = current.find((it) => it.messageClass === 'wait' && it.isDeliberate && !isStale(it, graph.now));
  if (!wait) return undefined;
  const isForHook = /\bhooks?\b/.test(wordsOf(wait.fullText));
  const [hook, ...more] = isForHook ? settingsOf(graph, context.object).filter(({ brake }) => brake === 'hook') : [];
  return hook ? heldBy(context, [hook, ...more], 'likely', wait) : waiting(context, wait, 'likely');
}

/** Many controllers filter out a paused object, and so never even say that they leave it alone. */
export function pausedInSilence(context: FinalizerContext): Verdict | undefined {
  const { graph, object, symptoms } = context;
  const isCleaning = symptoms.some((it) => !isStanding(it) && !isStale(it, graph.now) && isAboutDeletion(it.message));
  const pause = settingsOf(graph, object).find(({ brake }) => brake === 'pause');
  return pause && !isCleaning ? heldBy(context, [pause], isServed(context) ? 'likely' : 'possible') : undefined;
}

/** Nobody says so, but the object has a setting that by convention stops its controller. */
export function heldBySetting(context: FinalizerContext): Verdict | undefined {
  const [first, ...rest] = settingsAround(context);
  if (!first) return undefined;
  const isPlain =
    first.on.metadata.uid === context.object.metadata.uid && (first.brake === 'pause' || first.brake === 'hook');
  if (!isPlain && ageOf(context) < context.stuckAfter) return undefined;
  const alike = rest.filter(({ brake, on }) => brake === first.brake && on === first.on);
  return heldBy(context, [first, ...alike], isPlain && isServed(context) ? 'likely' : 'possible');
}

/** The controller says that it is waiting, and nothing has changed. That is how any cleanup begins. */
export function lastingWait(context: FinalizerContext): Verdict | undefined {
  const { graph, finalizer, symptoms } = context;
  // `Pending` or `NotReady`, said once, may only tell of the object's health.
  const isOfCleanup = (it: Symptom): boolean =>
    it.isExplicit ||
    it.isDeliberate ||
    it.count > 1 ||
    isAboutDeletion(it.fullText) ||
    /wait|remain/i.test(it.fullText);
  const wait = symptoms.filter(isWait).find(isOfCleanup);
  if (!wait || (wait.on && graph.find(wait.on).state === 'absent')) return undefined;
  if (ageOf(context) < context.stuckAfter && isServed(context))
    return inProgress(context, quote(wait.message), [wait.evidence, ...controllerEvidence(context)], finalizer);
  return waiting(context, wait, isStale(wait, graph.now) || !isServed(context) ? 'possible' : 'likely');
}

function waiting(context: FinalizerContext, wait: Symptom, confidence: Confidence): Verdict {
  const { finalizer } = context;
  const isPause = wait.messageClass === 'pause';
  const how = wait.isDeliberate || isPause ? 'on purpose' : 'while its controller waits';
  const summary = isPause ? WORDING.pause.advice : 'If the deletion is meant, remove what still uses or holds it.';
  const advice =
    wait.isDeliberate || isPause ? { summary } : logAdvice(context, 'Find what it waits for, and clear that.');
  return onFinalizer(context, {
    cause: 'in-use',
    confidence,
    detail: wait.message,
    summarise: (what) => `Finalizer ${finalizer} keeps ${what} ${how}: "${quote(wait.message)}"`,
    evidence: [wait.evidence],
    advice: [advice, ...waysOut(context, confidence)],
    ...(isPause && { resumes: true }),
  });
}

function heldBy(
  context: FinalizerContext,
  settings: readonly [Setting, ...Setting[]],
  confidence: Confidence,
  said?: Symptom,
): Verdict {
  const { object, finalizer } = context;
  const [{ brake, on }] = settings;
  const isOwn = on.metadata.uid === object.metadata.uid;
  const detail = `${WORDING[brake].state}, by ${settings.map(({ where }) => where).join(' and ')}${isOwn ? '' : ` of ${describeObject(on)}`}`;
  const evidence = settings.map(({ where }) => evidenceAbout(on, `has ${where} set`, 'object'));
  return onFinalizer(context, {
    cause: 'in-use',
    confidence,
    detail,
    summarise: (what) => `Finalizer ${finalizer} keeps ${what} on purpose: ${detail}`,
    culprit: isOwn ? undefined : refOf(on),
    evidence: [...(said ? [said.evidence] : []), ...evidence],
    advice: [
      ...settings.map(({ argv }): Advice => ({ summary: WORDING[brake].advice, argv })),
      ...waysOut(context, confidence),
    ],
    resumes: true,
  });
}

/** A release would skip a cleanup that is only waiting, so it is offered only where that is in doubt. */
function waysOut(context: FinalizerContext, confidence: Confidence): Advice[] {
  const { graph, object, finalizer } = context;
  const summary = 'If nothing will ever remove it, release the finalizer.';
  return [
    ...keepAdvice(context),
    ...(confidence === 'possible' ? [releaseAdvice(graph, object, finalizer, summary)] : []),
  ];
}

/** The object's own settings, then the pauses of its owners and of what it refers to, which may cover it too. */
function settingsAround({ graph, object }: FinalizerContext): Setting[] {
  const referents = needsOf(graph, object).flatMap(({ to }) => (isCustom(to) && graph.get(to)) || []);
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
    return brake ? { brake, on, where: `spec.${key}`, argv: kubectlPatch(graph, ref, { spec: { [key]: false } }) } : [];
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
