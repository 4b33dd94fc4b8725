import { matchesName } from '../../catalogue/lookup.ts';
import { parseSelector } from '../../graph/selector-text.ts';
import { manifestsOf, type SourceManifest } from '../../input/manifests.ts';
import { JournalError } from '../../journal/format.ts';
import { groupBy } from '../../model/collections.ts';
import { UsageError } from '../../model/errors.ts';
import type { Manifest } from '../../model/object.ts';
import { nameKeyOf, refOf } from '../../model/ref.ts';
import { type ApplySettings, newItem } from '../../plan/apply/decision.ts';
import { reportOnSet } from '../../plan/apply/report.ts';
import { resolveTargets } from '../../plan/apply/targets.ts';
import { type ChangeRequest, type ChangeResult, changing } from '../change.ts';
import type { Host } from '../host.ts';
import { type ManifestSource, readManifestSource } from '../manifest-source.ts';
import { unfinishedOperations } from '../recreate.ts';
import { checkNotBlank } from '../usage.ts';
import { Preflight } from './preflight.ts';
import { type PruneChoices, Pruner } from './prune.ts';
import { applySet } from './write.ts';

export interface ApplyRequest extends ChangeRequest, ManifestSource, PruneChoices {
  /** The set, in place of files. */
  objects?: readonly Manifest[];
  /** Only the objects with these labels are applied, and pruned. */
  selector?: string;
  /** Then tear down what was applied before and is not in the set. It needs `selector` or `all`. */
  prune?: boolean;
  all?: boolean;
  /** What to do about a field that the schema lacks. `warn` and `ignore` drop it. Default: `strict`, which refuses. */
  validate?: ApplySettings['validate'];
  /** In place of the client's. A manifest that names another is an error. */
  namespace?: string;
  /** The owner of the applied fields. Default: `unmoor`. */
  fieldManager?: string;
  /** Take over fields that another manager owns. */
  forceConflicts?: boolean;
  /** Remove the leftover fields that get an object refused. */
  dropStaleFields?: boolean;
  /** Replace an object that cannot be changed in place. */
  replaceImmutable?: boolean;
  /** Put a plan to the host only if it removes something. */
  onlyAskToRemove?: boolean;
}

const DEFAULT_MANAGER = 'unmoor';

/** The server's limit is 128 bytes, and the name of our interim manager adds 8. */
const FIELD_MANAGER = /^[ -~]{1,120}$/;

/** Dry-runs a set of manifests and, if nothing in it is refused, applies it. */
export async function apply(request: ApplyRequest, host: Host): Promise<ChangeResult> {
  const { fieldManager = DEFAULT_MANAGER } = request;
  if (!FIELD_MANAGER.test(fieldManager)) throw new UsageError('a field manager is 1 to 120 printable ASCII characters');
  const sources = await readSet(request, host);
  return changing('apply', request, host, async (change) => {
    change.paceAll();
    const inspector = await change.inspect();
    const namespace = { name: request.namespace || change.client.destination.namespace, explicit: !!request.namespace };
    const set = resolveTargets(sources, inspector.snapshot.kinds.discovery, namespace).map(newItem);
    const gitOpsTool = (manager: string): string | undefined =>
      change.catalogue.gitOps.find(({ managers }) => managers.some((pattern) => matchesName(pattern, manager)))?.name;
    const settings = { ...request, fieldManager, gitOpsTool, argv: argvOf(request) };
    const preflight = new Preflight(change, inspector, set, settings);
    const pruner = request.prune ? new Pruner(preflight, request) : undefined;
    change.report.edit = ({ gaps, warnings = [], ...report }, outcome) => {
      const remarks = { gaps: [...preflight.gaps, ...gaps], warnings: [...warnings, ...preflight.warnings] };
      const { steps = [], ...onSet } = reportOnSet({ ...report, ...remarks }, set, settings, outcome === 'failed');
      return { ...onSet, steps: [...steps, ...(pruner?.stepsAmong(report.steps ?? [], steps) ?? [])] };
    };
    await readUnfinishedReplacements(preflight);
    return applySet(preflight, request.onlyAskToRemove, pruner);
  });
}

async function readSet(request: ApplyRequest, host: Host): Promise<SourceManifest[]> {
  const { objects, selector, prune, all } = request;
  checkNotBlank({ selector }, 'a label');
  if (all && selector) throw new UsageError('--all does not go with -l');
  if (prune && !all && !selector) throw new UsageError('say what may be pruned: -l LABELS, or --all');
  const matches = parseSelector(selector ?? '');
  const sources = objects ? manifestsOf(objects) : await readManifestSource(request, host);
  if (!sources) throw new UsageError('say what to apply: -f PATH, or -k FOLDER');
  const selected = sources.filter(({ manifest }) => matches(manifest));
  // With an empty set, everything would be pruned.
  if (selected.length === 0 && (selector || prune))
    throw new UsageError(selector ? `no object to apply has the labels ${selector}` : 'there is no object to apply');
  return selected;
}

async function readUnfinishedReplacements({ change, set, warnings }: Preflight): Promise<void> {
  try {
    const refs = set.map(({ manifest }) => refOf(manifest));
    const notes = await unfinishedOperations(change, 'replace', refs);
    const byName = groupBy(notes, ({ object }) => nameKeyOf(object));
    for (const item of set) item.unfinished = byName.get(nameKeyOf(item.manifest)) ?? [];
  } catch (error) {
    if (!(error instanceof JournalError)) throw error;
    warnings.add(`an interrupted replacement would go unnoticed: ${error.message}`);
  }
}

function argvOf({ filename = ['-'], fieldManager = DEFAULT_MANAGER, ...request }: ApplyRequest): string[] {
  const switches: Record<string, unknown> = {
    '-R': request.recursive,
    [`--namespace=${request.namespace}`]: request.namespace,
    [`--field-manager=${fieldManager}`]: fieldManager !== DEFAULT_MANAGER,
    [`--selector=${request.selector}`]: request.selector,
    [`--validate=${request.validate}`]: request.validate,
    '--prune': request.prune,
    '--all': request.all,
    ...Object.fromEntries((request.pruneAllowlist ?? []).map((type) => [`--prune-allowlist=${type}`, true])),
    [`--cascade=${request.cascade}`]: request.cascade,
    [`--grace-period=${request.gracePeriod}`]: request.gracePeriod !== undefined,
    '--force-conflicts': request.forceConflicts,
    '--drop-stale-fields': request.dropStaleFields,
    '--replace-immutable': request.replaceImmutable,
  };
  const files = request.kustomize ? ['-k', request.kustomize] : filename.flatMap((path) => ['-f', path]);
  return ['unmoor', 'apply', ...files, ...Object.keys(switches).filter((flag) => switches[flag])];
}
