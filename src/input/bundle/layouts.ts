// Where the tools that gather a cluster's state put things. Each path is judged alone, as an archive has no order.
import type { DumpedLog } from '../documents.ts';

export type Layout = 'troubleshoot' | 'must-gather' | 'rancher' | 'crust-gather';

/** The tools that keep a record of their failed reads. */
type Recording = Exclude<Layout, 'crust-gather'>;

/** What a file of objects was a list of. */
export interface Scope {
  layout: Layout;
  namespace?: string;
  /** As the path has it: `pvcs`, `widgets.example.com`, or a kind in lower case. */
  resource: string;
  /** It holds one object that was asked for by name. */
  isSelection?: boolean;
}

export type Role =
  | { type: 'objects'; scope?: Scope }
  | { type: 'log'; source: Omit<DumpedLog, 'text'> }
  /** A log as `cluster-info dump` marks it. */
  | { type: 'marked-log' }
  | { type: 'failures'; layout: Recording; resource?: string; namespace?: string }
  | { type: 'time' }
  /** A part of the layout that no rule needs. */
  | { type: 'unneeded' }
  | { type: 'stray' };

type Parts = Record<string, string | undefined>;

const log = ({ namespace = '', pod = '', container = '', previous }: Parts): Role => ({
  type: 'log',
  source: { namespace, pod, container, previous: previous !== undefined },
});
const objects =
  (layout: Layout) =>
  ({ namespace, group = 'core', resource = '', name }: Parts): Role => ({
    type: 'objects',
    scope: { layout, namespace, resource: group === 'core' ? resource : `${resource}.${group}`, isSelection: !!name },
  });
const failures =
  (layout: Recording) =>
  ({ resource, namespace }: Parts): Role => ({ type: 'failures', layout, resource, namespace });
const unneeded = (): Role => ({ type: 'unneeded' });

/** An apiVersion with a dash for its slash. */
const API_VERSION = String.raw`({group}-)?v\d+((alpha|beta)\d+)?`;

/** `{part}` is one name in the path. The first that fits the end of a path counts. */
const PATHS: [pattern: string, role: (parts: Parts) => Role][] = [
  // replicatedhq/troubleshoot, pkg/collect/cluster_resources.go
  [
    'cluster-resources/pods/logs/{namespace}/{pod}/{container}-logs-errors.log',
    (it) => failures('troubleshoot')({ ...it, resource: 'pods/log' }),
  ],
  ['cluster-resources/pods/logs/{namespace}/{pod}/{container}(?<previous>-previous)?.log', log],
  ['cluster-resources/(auth-cani-list|image-pull-secrets)(/{file}|-errors.json)', unneeded],
  ['cluster-resources/(groups|resources|license).json', unneeded],
  ['cluster-resources/(custom-resources/)?{resource}-errors.json', failures('troubleshoot')],
  ['cluster-resources/(custom-resources/)?{resource}(/{namespace})?.(json|yaml)', objects('troubleshoot')],
  // crust-gather, src/gather/representation.rs. Its paths would fit must-gather's too.
  ['namespaces/{namespace}/v1/pod/{pod}/{container}/(current|(?<previous>previous)).log', log],
  [`(cluster|namespaces/{namespace})/${API_VERSION}/{resource}/{name}.yaml`, objects('crust-gather')],
  ['collected.timestamp', () => ({ type: 'time' })],
  // openshift/oc, pkg/cli/admin/inspect and mustgather
  ['namespaces/{namespace}/pods/{pod}/{container}/{again}/logs/(current|(?<previous>previous))(.insecure)?.log', log],
  ['namespaces/{namespace}/pods/{pod}/{name}.yaml', (it) => objects('must-gather')({ ...it, resource: 'pods' })],
  ['namespaces/{namespace}/{group}/{resource}(/{name})?.yaml', objects('must-gather')],
  [String.raw`namespaces/{name}/\k<name>.yaml`, (it) => objects('must-gather')({ ...it, resource: 'namespaces' })],
  ['cluster-scoped-resources/{group}/{resource}(/{name})?.yaml', objects('must-gather')],
  ['(must-gather|gather).logs', failures('must-gather')],
  ['timestamp', () => ({ type: 'time' })],
  // rancher/support-bundle-kit, pkg/manager
  ['yamls/(cluster|namespaced/{namespace})/({group}/)?{version}/{resource}.yaml', objects('rancher')],
  [`logs/{namespace}/{pod}/{container}.log(?<previous>.1)?`, log],
  ['bundleGenerationError.log', failures('rancher')],
  ['metadata.yaml', () => ({ type: 'time' })],
  ['(version(.yaml)?|app-versions.yaml|analysis.json|event-filter.html|nodes/{node}.zip)', unneeded],
  // kubectl cluster-info dump
  ['logs.txt', () => ({ type: 'marked-log' })],
];

const ROLES = PATHS.map(([pattern, role]) => {
  const source = pattern.replaceAll('.', String.raw`\.`).replace(/\{(\w+)\}/g, '(?<$1>[^/]+?)');
  return { pattern: new RegExp(String.raw`(^|/)${source}(\.gz)?$`), role };
});

export function roleOf(path: string): Role {
  // macOS adds such files to every archive that it makes.
  if (/(^|\/)(\.[^/]*$|__MACOSX\/)/.test(path)) return { type: 'unneeded' };
  for (const { pattern, role } of ROLES) {
    const match = pattern.exec(path);
    if (match) return role(match.groups ?? {});
  }
  return { type: /\.(json|jsonl|ndjson|ya?ml)(\.gz)?$/i.test(path) ? 'objects' : 'stray' };
}
