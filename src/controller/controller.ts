import { MINUTE } from '../model/duration.ts';
import { UsageError } from '../model/errors.ts';
import type { KubeObject } from '../model/object.ts';
import type { CleanupContext, Context } from './context.ts';
import type { Kind, Stored } from './kind.ts';
import type { Result } from './result.ts';

export interface ControllerOptions<T extends object, Facts = never> {
  kind: Kind<T>;
  /**
   * Stored before `reconcile` first runs, and removed when cleanup and the cascade are done. With `false` the object goes
   * at once and the garbage collector takes its children; it can then have no cleanup, holds, shares or far children.
   */
  finalizer: string | false;
  /** The kinds passed to `child`. */
  children?: Kind[];
  /** The kinds passed to `get`, `list` and `hold`. */
  watches?: Kind[];
  /** The kinds passed to `share`. */
  shares?: Kind[];
  /** The type of the condition that shows each result, or `false` for none. Default: `Ready`. */
  condition?: string | false;
  /** The most objects in work at once. Default: 8. */
  concurrency?: number;
  /** How many creations one parent may make beyond the children that it asks for, before it settles. Default: 10. */
  creationBudget?: number;
  /** Milliseconds after which a pass is aborted. If it ignores that, the operator stops. Default: 10 minutes. */
  timeout?: number;
  /** Never called on an object that is being deleted. It runs many times, so it must be safe to repeat. */
  reconcile(object: Stored<T>, context: Context<T, Facts>): Promise<Result> | Result;
  /** Called once the object is being deleted, until it ends as done. It may follow a `reconcile` that stopped anywhere. */
  cleanup?(object: Stored<T>, context: CleanupContext<Facts>): Promise<Result> | Result;
}

type Untyped = ControllerOptions<KubeObject, unknown>;

/** The options with their defaults filled in and their types forgotten. */
export type Controller = Readonly<Required<Omit<Untyped, 'cleanup'>> & Pick<Untyped, 'cleanup'>>;

const QUALIFIED_NAME = /^([a-z0-9]([a-z0-9.-]*[a-z0-9])?\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

export function defineController<T extends object, Facts = never>(options: ControllerOptions<T, Facts>): Controller {
  const { kind, reconcile, cleanup } = options as unknown as Untyped;
  const { finalizer, children = [], watches = [], shares = [] } = options;
  const { condition = 'Ready', concurrency = 8, creationBudget = 10, timeout = 10 * MINUTE } = options;
  const reject = (problem: string): never => {
    throw new UsageError(`the controller of ${kind.kind}: ${problem}`);
  };
  if (finalizer !== false && !(finalizer && QUALIFIED_NAME.test(finalizer))) {
    reject(`expected a finalizer like example.com/cleanup, or false, got ${JSON.stringify(finalizer)}`);
  }
  if (!finalizer && (cleanup || shares.length > 0)) reject('cleanup and shares need a finalizer');
  if ([kind, ...children].some(({ metadataOnly }) => metadataOnly)) reject('metadataOf() is only for watches');
  for (const [name, value] of Object.entries({ concurrency, creationBudget, timeout })) {
    if (!(value >= 1)) reject(`expected ${name} to be at least 1, got ${value}`);
  }
  const limits = { concurrency, creationBudget, timeout };
  return { kind, finalizer, children, watches, shares, condition, ...limits, reconcile, cleanup };
}
