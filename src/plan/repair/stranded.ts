// Stranded objects get their namespace back, and it goes again once they are cleared.

import { everything } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { hasLabels } from '../../graph/selectors.ts';
import { isInEveryNamespace } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeKinds } from '../../model/ref.ts';
import type { Step } from '../../model/step.ts';
import type { Contribution } from './situation.ts';

/** On a Namespace that exists only so that stranded objects can be cleared. The value is the version of this meaning. */
const RECOVERED_ANNOTATION = 'unmoor.dev/recovered';
const NAME_LABEL = 'kubernetes.io/metadata.name';
/** Its old level went with it, and no level that it can have had admits less than this one. */
const STRICTEST = { 'pod-security.kubernetes.io/enforce': 'restricted' };

/** All that was left in it comes back with it, whichever object the user asked about. */
export function recoverNamespace(graph: Graph, name: string): Contribution {
  const metadata = { name, labels: STRICTEST, annotations: { [RECOVERED_ANNOTATION]: 'v1' } };
  const object = { apiVersion: 'v1', kind: 'Namespace', metadata };
  const { objects, trust } = everything(graph, name);
  const living = objects.filter((item) => !isTerminating(item) && !isInEveryNamespace(item));
  const reason = 'its objects cannot be edited without it';
  return {
    steps: [{ action: 'create', resource: builtin.namespace, object, reason }],
    warnings: [
      living.length > 0 && `Not deleted yet, and in use again once the namespace is back: ${describeKinds(living)}.`,
      trust !== 'certain' && 'Not every kind could be read, so objects that are not named here may come back too.',
      `Namespace ${name} comes back without its labels, at the Pod Security level restricted.`,
      { text: 'To delete it again once it is empty', argv: ['unmoor', 'fix', `ns/${name}`] },
      { text: 'To remove it with all that is in it', argv: ['unmoor', 'delete', `ns/${name}`] },
    ].filter((warning) => warning !== false),
  };
}

/** The step that deletes a recovered namespace. A label shows that someone has taken the namespace into use again. */
export function retireNamespace(graph: Graph, target: KubeObject | undefined): Step[] {
  if (!target || !isKind(target, builtin.namespace) || isTerminating(target)) return [];
  const { name, labels = {}, annotations = {} } = target.metadata;
  const isOurs = ([key, value]: [string, string]): boolean =>
    key === NAME_LABEL || hasLabels(STRICTEST, { [key]: value });
  if (annotations[RECOVERED_ANNOTATION] !== 'v1' || !Object.entries(labels).every(isOurs)) return [];
  const { objects, trust } = everything(graph, name);
  if (trust !== 'certain' || graph.kinds.discovery.unavailable.length > 0 || !objects.every(isInEveryNamespace))
    return [];
  const reason = 'it was created again only to clear stranded objects, and is empty now';
  return [{ action: 'delete', resource: builtin.namespace, object: target, ifUnchanged: true, linger: true, reason }];
}
