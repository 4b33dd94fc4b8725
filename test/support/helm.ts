import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringifyExactly } from '../../src/model/exact-json.ts';
import { pod } from './manifests.ts';

export function hook(name, event, { weight = 0, policy } = {}) {
  const annotations = { 'helm.sh/hook': event, 'helm.sh/hook-weight': `${weight}` };
  return { name, annotations: { ...annotations, ...(policy && { 'helm.sh/hook-delete-policy': policy }) } };
}

/** It runs the stand-in node's program `hook`, which is told the hook's name. */
export function hookPod(metadata, spec) {
  const env = [{ name: 'NAME', value: metadata.name }];
  return pod(metadata, { image: 'hook', env, restartPolicy: 'Never', ...spec });
}

export function job(metadata, { ttlSecondsAfterFinished, ...podSpec } = {}) {
  const spec = { backoffLimit: 0, ttlSecondsAfterFinished, template: { spec: hookPod(metadata, podSpec).spec } };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata, spec };
}

export async function writeChart(chart, manifests, folder = 'templates') {
  await mkdir(join(chart, folder), { recursive: true });
  await writeFile(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
  await writeFile(join(chart, folder, 'all.yaml'), manifests.map((it) => stringifyExactly(it)).join('\n---\n'));
}
