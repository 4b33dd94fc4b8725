// Who drains a Node, and what has yet to leave it.

import type { DrainerEntry, FieldTest } from '../catalogue/catalogue.ts';
import { holdsFor } from '../catalogue/field-tests.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { compareText } from '../model/collections.ts';
import { durationIn } from '../model/duration.ts';
import { type Fields, recordsAt, stringAt, valueAt } from '../model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import { describeObject, refTo } from '../model/ref.ts';
import { splitKind } from '../snapshot/kinds.ts';
import type { Graph, Listing } from './graph.ts';
import { isFinished } from './workloads.ts';

export interface Mark {
  drainer: DrainerEntry;
  test: FieldTest;
}

/** Nodes are large and many, so those that have not been read whole are asked for in one narrow list. */
export function isCordoned(graph: Graph, node: KubeObject): boolean {
  if (!isKind(node, builtin.node)) return false;
  const hint = { fieldSelector: 'spec.unschedulable=true' };
  if (!graph.snapshot.entry(node.kind, undefined, node.metadata.name)?.whole)
    graph.list(builtin.node, { whole: true, hint });
  return isUnschedulable(node);
}

export function isUnschedulable(object: KubeObject): boolean {
  return isKind(object, builtin.node) && valueAt(object, 'spec.unschedulable') === true;
}

export function taintOf(node: KubeObject, key: string): Fields | undefined {
  return recordsAt(node, 'spec.taints').find((taint) => taint.key === key);
}

export function podsOn(graph: Graph, name: string): Listing {
  const { objects, trust } = graph.list(builtin.pod, { whole: true, hint: { fieldSelector: `spec.nodeName=${name}` } });
  const pods = objects.filter((pod) => stringAt(pod, 'spec.nodeName') === name);
  return { objects: pods.sort((a, b) => compareText(describeObject(a), describeObject(b))), trust };
}

/** The Pods that a drain has to see off. Those of a DaemonSet, and the mirrors of static Pods, stay to the end. */
export function podsToEvict(graph: Graph, node: KubeObject, drainer?: DrainerEntry): KubeObject[] {
  const stays = (pod: KubeObject): boolean =>
    ownersOf(pod).some(({ kind }) => kind === 'DaemonSet' || kind === 'Node') ||
    pod.metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined ||
    holdsFor(pod, drainer?.skips) ||
    (drainer?.taint !== undefined && tolerates(pod, drainer.taint));
  return podsOn(graph, node.metadata.name).objects.filter(
    (pod) => !stays(pod) && (isTerminating(pod) || !isFinished(pod)),
  );
}

function tolerates(pod: KubeObject, taint: string): boolean {
  return recordsAt(pod, 'spec.tolerations').some(
    ({ key, operator, effect, value }) =>
      (key || taint) === taint && (operator === 'Exists' || !value) && (effect || 'NoSchedule') === 'NoSchedule',
  );
}

/** The product that is taking this Node down. Undefined: a person, or one that the catalogue does not know. */
export function drainerOf(graph: Graph, node: KubeObject): DrainerEntry | undefined {
  return graph.catalogue.drainers.find(({ finalizer = '', machine }) => {
    const isWaiting = (object: KubeObject): boolean =>
      isTerminating(object) && finalizersOf(object).includes(finalizer);
    const machines = machine && graph.kinds.get(machine) ? graph.list(splitKind(machine)).objects : [];
    return (
      isWaiting(node) || machines.some((it) => isWaiting(it) && nodeOf(graph, it)?.metadata.uid === node.metadata.uid)
    );
  });
}

/** The Node that a machine's status names. The machine may be another cluster's, whose Nodes can have the same names. */
export function nodeOf(graph: Graph, object: KubeObject): KubeObject | undefined {
  const machine = graph.whole(object);
  const name = stringAt(machine, 'status.nodeRef.name') ?? stringAt(machine, 'status.nodeName');
  const node = name ? graph.get(refTo(builtin.node, name), { whole: true }) : undefined;
  const agree = (ours?: string, theirs?: string): boolean => !ours || !theirs || ours === theirs;
  const isSame =
    agree(stringAt(machine, 'status.nodeRef.uid'), node?.metadata.uid) &&
    agree(providerIdOf(machine), providerIdOf(node));
  return isSame ? node : undefined;
}

export function providerIdOf(object: KubeObject | undefined): string | undefined {
  return stringAt(object, 'spec.providerID') ?? stringAt(object, 'status.providerID');
}

/** The mark for whose sake this drainer leaves the Pod running. While the drainer is not known, anyone's counts. */
export function markOn(graph: Graph, pod: KubeObject, known?: DrainerEntry): Mark | undefined {
  const marks = (known ? [known] : graph.catalogue.drainers).flatMap((drainer): Mark[] => {
    const { marks: tests = [], timedMark: annotation } = drainer;
    const period = annotation && durationIn(pod.metadata.annotations?.[annotation] ?? '');
    const isOver = period && graph.now >= Date.parse(stringAt(pod, 'status.startTime') ?? '') + period;
    const test = tests.find((each) => holdsFor(pod, [each])) ?? (period && !isOver ? { annotation } : undefined);
    return test ? [{ drainer, test }] : [];
  });
  return marks[0];
}
