import { controllerOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, describeRef } from '../../model/ref.ts';
import { namespaceState } from '../contents.ts';
import type { Graph } from '../graph.ts';
import { ownerRef, ownerState } from '../owners.ts';
import { builtInOwner, impliedProducer, isBuiltInPair } from './built-in.ts';
import { declaredProducers } from './declared.ts';
import { creatingController, labelledParent, operatorsOwner } from './operators.ts';
import type { Producer } from './producer.ts';

export interface ProducerChain {
  /** The object's producer, that one's producer, and so on. Empty: it would not come back. */
  active: Producer[];
  /** The next one up, which makes nothing for now. */
  idle?: Producer;
}

/** What would bring a living object back. */
export function producersOf(graph: Graph, object: KubeObject): ProducerChain {
  const { namespace } = object.metadata;
  const active: Producer[] = [];
  if (namespace && ['terminating', 'absent'].includes(namespaceState(graph, namespace))) return { active };
  // A GitOps object often deploys itself.
  const seen = new Set([describeObject(object)]);
  for (let product: KubeObject | undefined = object; product; ) {
    const found: Producer[] = directProducers(graph, product).filter(({ name }) => !seen.has(name));
    const producer = found.find(({ idleUntil }) => !idleUntil);
    if (!producer) return { active, idle: found[0] };
    active.push(producer);
    seen.add(producer.name);
    product = producer.object;
  }
  return { active };
}

/** The surest kind of sign decides, so that an owner which wants no more is not overruled by a guess. */
function directProducers(graph: Graph, object: KubeObject): Producer[] {
  const implied = impliedProducer(graph, object);
  if (implied) return [implied];
  const isControlled = controllerOf(object) !== undefined;
  const stated = isControlled ? controllingOwner(graph, object) : labelledParent(graph, object);
  if (stated && !stated.idleUntil) return [stated];
  const found = [stated ?? [], declaredProducers(graph, object)].flat();
  return found.length > 0 || isControlled ? found : [creatingController(graph, object) ?? []].flat();
}

function controllingOwner(graph: Graph, dependent: KubeObject): Producer | undefined {
  const reference = controllerOf(dependent);
  if (!reference) return undefined;
  const found = ownerState(graph, dependent, reference);
  if (found.state === 'unknown') {
    const ref = ownerRef(graph, dependent, reference);
    const text = `${describeRef(ref)} controls ${describeObject(dependent)}, and could not be read`;
    const evidence = { source: 'owner', text } as const;
    return { name: describeRef(ref), ref, confidence: 'possible', evidence, stop: { type: 'delete' } };
  }
  if (found.state !== 'alive' || isTerminating(found.owner)) return undefined;
  return (isBuiltInPair(found.owner, dependent) ? builtInOwner : operatorsOwner)(graph, found.owner, dependent);
}
