// Helm stores no file of a subchart and marks nothing from a `crds/` folder, so these CRDs can only be guessed.
import type { Graph } from '../../graph/graph.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { MINUTE } from '../../model/duration.ts';
import { recordsAt, stringsAt } from '../../model/fields.ts';
import { hookEventsOf, releaseMarkedOn } from '../../model/helm.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { groupOf } from '../../model/ref.ts';
import type { HelmRelease } from './release.ts';

/** Helm creates the CRDs, waits this long at most for them to be served, and only then dates the release. */
const CRD_WAIT = MINUTE;

/** Those that Helm made for no release, either during this install or in an API group that the release uses. */
export function likelySubchartCrds(graph: Graph, { subcharts, manifests }: HelmRelease): KubeObject[] {
  if (!subcharts) return [];
  const groups = new Set(manifests.flatMap(groupsUsedBy));
  return graph.list(builtin.crd).objects.filter((crd) => {
    const { name, creationTimestamp = '', managedFields = [] } = crd.metadata;
    const isHelms = managedFields.some(({ manager = '' }) => /helm/i.test(manager));
    if (!isHelms || releaseMarkedOn(crd) || hookEventsOf(crd).length > 0) return false;
    const lead = subcharts.installedAt - Date.parse(creationTimestamp);
    return (lead >= 0 && lead <= CRD_WAIT) || groups.has(name.slice(name.indexOf('.') + 1));
  });
}

function groupsUsedBy(manifest: Manifest): string[] {
  const rules = isKind(manifest, builtin.role, builtin.clusterRole) ? recordsAt(manifest, 'rules') : [];
  return [groupOf(manifest.apiVersion), ...rules.flatMap((rule) => stringsAt(rule, 'apiGroups'))];
}
