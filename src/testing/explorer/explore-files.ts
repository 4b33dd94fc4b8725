import type { Readable } from 'node:stream';
import { readManifests } from '../../input/manifests.ts';
import { UsageError } from '../../model/errors.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import type { Subject } from '../control-plane.ts';
import { type ExploreOptions, startExplorer } from './explorer.ts';
import { ExplorationError } from './failure.ts';
import { checkChoice } from './faults.ts';
import { manifestScenario } from './manifest-scenario.ts';
import type { ScenarioFactory } from './scenario.ts';

export interface FilesRequest extends ExploreOptions {
  command: readonly string[];
  install?: string[];
  given?: string[];
  /** A step each. */
  steps: string[];
  recursive?: boolean;
  stdin?: Readable;
  namespace?: string;
  /** A user, or `system:serviceaccount:NAMESPACE:NAME`. */
  as?: string;
  /** `KIND` or `KIND/NAME`. */
  ignore?: readonly string[];
  ignoreFields?: readonly string[];
  onNote(note: string): void;
}

/** Explores a command on a control plane of its own. The failures go to `onRun`; it throws only if it cannot explore. */
export async function exploreFiles(request: FilesRequest): Promise<void> {
  const { command, namespace, recursive, stdin, ignore = [], ignoreFields } = request;
  checkChoice(request);
  if (command.some((word) => /^--?kube-?config(=|$)/.test(word))) {
    throw new UsageError(
      `with a kubeconfig of its own, the operator would work on that cluster. Leave the flag out, or pass ours: sh -c 'exec ./operator --kubeconfig "$KUBECONFIG"'`,
    );
  }
  const read = async (paths: string[] = []): Promise<Manifest[]> =>
    paths.length === 0 ? [] : (await readManifests(paths, { recursive, stdin })).map(({ manifest }) => manifest);
  const { shared, notes, playIn } = manifestScenario({
    install: await read(request.install),
    given: await read(request.given),
    steps: await Promise.all(request.steps.map((path) => read([path]))),
    namespace,
  });
  for (const note of notes) request.onNote(note);

  const scenario: ScenarioFactory = (run) => ({
    ...playIn(run),
    operator: { command },
    as: request.as === undefined ? undefined : subjectOf(request.as),
    ignore: (object) => ignore.some((pattern) => isNamedBy(pattern, object)),
    ignoreFields,
  });
  const explorer = await startExplorer({ manifests: shared });
  try {
    await explorer.explore(scenario, request);
  } catch (error) {
    if (!(error instanceof ExplorationError)) throw error;
  } finally {
    await explorer.stop();
  }
}

function subjectOf(user: string): Subject {
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user) ?? [];
  return namespace && name ? { namespace, name } : { user };
}

function isNamedBy(pattern: string, { kind, metadata }: KubeObject): boolean {
  const [wanted = '', name = metadata.name] = pattern.split('/');
  // A failure shows the kind with its group.
  return wanted.split('.')[0]?.toLowerCase() === kind.toLowerCase() && name === metadata.name;
}
