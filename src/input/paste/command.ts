/** A command line in a paste. It tells what the output below it is about. */
export interface Command {
  tool: 'kubectl' | 'helm' | 'other';
  verb?: string;
  type?: string;
  /** Set only when it names just one object or release. */
  name?: string;
  namespace?: string;
  /** It has `-A`. */
  spansNamespaces?: boolean;
}

const TOOL = String.raw`(?:sudo |(?:microk8s|k3s|k0s|minikube)[ .])*(?:\S*\/)?(kubectl|oc|kc|k|helm3?)(?:\.exe)?`;
/** After a prompt, or alone on its line. In the middle of a sentence it is only a mention. */
const KNOWN = new RegExp(String.raw`^\s*(?:(?:\S.{0,120}?)?[$#%>❯»λ✗] ?|[➜→+] .{0,60}?)?\s*${TOOL} +(\S.*)$`);
const OTHER = /^\s*(?:\[?[\w.-]+@[\w.-]+[^$#\n]{0,100}[$#]|PS \S.{0,100}>|[$❯])(?: |$)/;
const VERB =
  /^(get|describe|delete|logs|apply|create|replace|patch|edit|drain|cordon|events|wait|label|annotate|scale|api-resources|status|list|ls|history|hist|install|upgrade|uninstall|rollback)$/;
const WITH_VALUE =
  /^(-[nolfckLp]|--(namespace|output|selector|filename|context|kube-context|kubeconfig|container|field-selector|timeout|grace-period|tail|since|sort-by|type|patch|for|as|values|set|version|repo|max|revision))$/;
const WITHOUT_OBJECT = /^(logs|apply|create|replace|events|api-resources)$/;
const NAME = /^[a-z\d][\w.:-]*$/i;
const LONGEST = 1000;

export function commandIn(line: string): Command | undefined {
  if (line.length > LONGEST) return undefined;
  const [, program, rest = ''] = KNOWN.exec(line) ?? [];
  const words = (rest.split(/\s*[|;&>]|\s#/)[0] ?? '').replace(/["']/g, '').trim().split(/\s+/);
  const [verb = '', ...operands] = words.filter(
    (word, index) => !word.startsWith('-') && !WITH_VALUE.test(words[index - 1] ?? ''),
  );
  if (!program || !VERB.test(verb)) return OTHER.test(line) ? { tool: 'other' } : undefined;
  const namespace = / (?:-n[ =]?|--namespace[ =])([a-z\d][a-z\d-]*)(?= |$)/.exec(` ${words.join(' ')}`)?.[1];
  if (program.startsWith('helm')) return { tool: 'helm', verb, namespace, name: valid(operands[0]) };
  const spansNamespaces = words.includes('-A') || words.includes('--all-namespaces');
  return { tool: 'kubectl', verb, namespace, spansNamespaces, ...objectOf(verb, operands) };
}

function objectOf(verb: string, operands: string[]): Pick<Command, 'type' | 'name'> {
  if (WITHOUT_OBJECT.test(verb)) return {};
  const [first = '', ...others] = /^(drain|cordon)$/.test(verb) ? ['node', ...operands] : operands;
  const [type, ...names] = [...first.split('/'), ...others];
  if (type === 'all' || !valid(type) || others.some((other) => other.includes('/'))) return {};
  return { type, name: names.length === 1 ? valid(names[0]) : undefined };
}

/** People write `<name>` or `$NAME` for what they would rather not show. */
function valid(word: string | undefined): string | undefined {
  return word && NAME.test(word) ? word : undefined;
}
