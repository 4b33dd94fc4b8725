import { instancesOf, kindDefinedBy } from '../../graph/contents.ts';
import type { Case } from '../case.ts';
import type { Blocker } from '../diagnosis.ts';
import { awaitingKubernetes, unexplained } from '../progress.ts';
import { conversionsFailing } from './conversion-failing.ts';

/** A CRD stays until its last instance has gone. */
export function definitionCleanup(subject: Case, finalizer: string): Blocker[] {
  const { graph, object } = subject;
  const resource = kindDefinedBy(graph, object);
  const { objects, trust } = instancesOf(graph, object);
  const failing = resource ? conversionsFailing(graph, [resource], undefined, object) : [];
  if (objects.length > 0) return [...failing, { waitsFor: objects }];
  if (failing.length > 0) return failing;
  if (trust) return [awaitingKubernetes(subject, 'the API server', 'notice that no instance is left')];
  return [unexplained(subject, 'it waits for its instances, which could not be read', { finalizer })];
}
