// The objects that a controller's free text names.

import type { KubeObject } from '../model/object.ts';
import { refTo } from '../model/ref.ts';
import { isDnsName } from '../model/reference-fields.ts';
import type { Resource } from '../model/resource.ts';
import type { Graph } from './graph.ts';
import { terminatingInView } from './terminating.ts';

/** `Pod web`, `pods "web"`, `Pod/shop/web`, `Pod="shop/web"` or `Jobs.batch: [web]`. The lookahead lets matches overlap. */
const KIND_AND_NAME =
  /(?<![\w./-])([A-Za-z][A-Za-z\d]*)(?:\.([a-z][a-z\d.-]*))?(?=(?:\(s\))?([ /=:]+[[("'\\]*)(?:([a-z\d-]+)\/)?([\w.-]*\w))/g;
const ADDRESS = /(?:([\w-]+)\/)?([\w.-]*\w)(?![\w.-]*\/)/g;
/** A name that cannot be taken for a word. */
const DISTINCTIVE = /[a-z].*[\d-]|\d.*[a-z]/;
const MOST_NAMES = 10;

/**
 * Those that exist, among the objects that a text about `subject` names with their kind, and the terminating ones that
 * it names without. A name with no namespace means the subject's.
 */
export function objectsNamedIn(graph: Graph, text: string, subject: KubeObject): KubeObject[] {
  // That only says where.
  const said = text.replace(/\bin (?:the )?namespace \S+/g, '');
  return [...namedWithKind(graph, said, subject), ...namedAlone(graph, said, subject)];
}

function namedWithKind(graph: Graph, text: string, { metadata }: KubeObject): KubeObject[] {
  const refs = [...text.matchAll(KIND_AND_NAME)].flatMap(([, word = '', group, between = '', stated, name = '']) => {
    const isSetOff = stated !== undefined || between !== ' ' || DISTINCTIVE.test(name);
    const namespace = stated ?? metadata.namespace;
    return kindsCalled(graph, word, group)
      .filter(({ kind, namespaced }) => (isSetOff || kind === word) && isDnsName(name) && (namespace || !namespaced))
      .map((resource) => refTo(resource, name, namespace));
  });
  return refs.slice(0, MOST_NAMES).flatMap((ref) => graph.get(ref) ?? []);
}

/** Short names such as `no` and `is` are words too, so they do not count. */
function kindsCalled(graph: Graph, word: string, group: string | undefined): Resource[] {
  return graph.kinds
    .storedNamed(word)
    .filter(({ kind, plural }) => [kind.toLowerCase(), plural].includes(word.toLowerCase()))
    .filter((resource) => resource.group === (group ?? resource.group));
}

/** Objects that belong together often share a name, so the subject's own means only the subject. */
function namedAlone(graph: Graph, text: string, { metadata }: KubeObject): KubeObject[] {
  return [...text.matchAll(ADDRESS)]
    .filter(([, stated, name = '']) => name !== metadata.name && (stated || DISTINCTIVE.test(name)))
    .flatMap(([, stated, name = '']) =>
      terminatingInView(graph)
        .named(name)
        .filter(({ metadata: { namespace } }) => namespace === (stated ?? (namespace && metadata.namespace))),
    );
}
