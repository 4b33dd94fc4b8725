// A scenario out of nothing but manifests. Pure.
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { UsageError } from '../../model/errors.ts';
import { isRecord, stringAt } from '../../model/fields.ts';
import { mergePatch } from '../../model/merge-patch.ts';
import type { Manifest } from '../../model/object.ts';
import { describeObject, groupKindOf, namespacedName } from '../../model/ref.ts';
import type { Run, Scenario } from './scenario.ts';

export interface ManifestSources {
  install: readonly Manifest[];
  given: readonly Manifest[];
  steps: readonly (readonly Manifest[])[];
  /** For the objects that name none. */
  namespace?: string;
}

export interface ManifestScenario {
  /** What all runs share, in an order in which it can be created. */
  shared: Manifest[];
  /** Where this differs from applying the files to a cluster. */
  notes: string[];
  playIn(run: Pick<Run, 'create' | 'patch'>): Pick<Scenario, 'given' | 'steps'>;
}

const BUILT_IN_NAMESPACES = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

export function manifestScenario({ install, given, steps, namespace }: ManifestSources): ManifestScenario {
  const own = [...given, ...steps.flat()];
  // Objects that name a namespace may refer to one another by it, so none of them is moved to the run's own.
  const home = namespace ?? (own.some(({ metadata }) => metadata.namespace) ? 'default' : undefined);
  const place = (manifests: readonly Manifest[]): Manifest[] =>
    manifests
      .filter((manifest) => !isGroundwork(manifest))
      .map((manifest) => ({
        ...manifest,
        metadata: { ...manifest.metadata, namespace: manifest.metadata.namespace ?? home },
      }));
  if (steps.flat().every(isGroundwork))
    throw new UsageError('-f holds nothing but Namespaces and CRDs; give it the objects that the operator acts on');

  const all = [...install, ...own];
  const unserved = install.filter(callsAServer);
  const converted = all.filter(isConvertedByWebhook);
  const named = [home, ...all.map(({ metadata }) => metadata.namespace)].flatMap((name) => name || []);
  const shared = [
    ...all.filter(isGroundwork).map(withoutConversion),
    ...named.map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    ...install.filter((manifest) => !isGroundwork(manifest) && !callsAServer(manifest)),
  ];
  return {
    shared: uniqueBy(shared, identityOf).filter((manifest) => !isBuiltInNamespace(manifest)),
    notes: [
      ...unserved.map((manifest) => `${describeObject(manifest)} is left out, because nothing serves it here.`),
      ...converted.map((manifest) => `${describeObject(manifest)} is installed without its conversion webhook.`),
    ],
    playIn(run): Pick<Scenario, 'given' | 'steps'> {
      const applied = new Map(place(given).map((manifest) => [identityOf(manifest), manifest]));
      const apply = async (manifests: readonly Manifest[]): Promise<void> => {
        for (const manifest of place(manifests)) {
          const earlier = applied.get(identityOf(manifest));
          await (earlier ? run.patch(manifest, mergePatch(earlier, manifest)) : run.create(manifest));
          applied.set(identityOf(manifest), manifest);
        }
      };
      // Numbered, because one file may be two steps, and a path would tie a fault's id to one machine.
      const acts = steps.map((manifests, index) => [`step ${index + 1}`, () => apply(manifests)]);
      return { given: [...applied.values()], steps: Object.fromEntries(acts) };
    },
  };
}

function identityOf(manifest: Manifest): string {
  return `${groupKindOf(manifest)} ${namespacedName(manifest.metadata)}`;
}

/** Slow to delete, and needed before the operator starts. */
function isGroundwork(manifest: Manifest): boolean {
  return isKind(manifest, builtin.namespace, builtin.crd);
}

function isBuiltInNamespace(manifest: Manifest): boolean {
  return isKind(manifest, builtin.namespace) && BUILT_IN_NAMESPACES.includes(manifest.metadata.name ?? '');
}

/** No Pod runs here, so these would fail every request that they match. */
function callsAServer(manifest: Manifest): boolean {
  return isKind(manifest, builtin.validatingWebhook, builtin.mutatingWebhook, builtin.apiService);
}

function isConvertedByWebhook(manifest: Manifest): boolean {
  return isKind(manifest, builtin.crd) && stringAt(manifest, 'spec.conversion.strategy') === 'Webhook';
}

function withoutConversion(manifest: Manifest): Manifest {
  if (!isConvertedByWebhook(manifest) || !isRecord(manifest.spec)) return manifest;
  return { ...manifest, spec: { ...manifest.spec, conversion: { strategy: 'None' } } };
}
