import { execFile } from 'node:child_process';
import type { Readable } from 'node:stream';
import { LIMITS } from '../input/limits.ts';
import { manifestsIn, readManifests, type SourceManifest } from '../input/manifests.ts';
import { InputError, UsageError } from '../model/errors.ts';
import { scrub } from '../secrets/text.ts';
import type { Observer } from './host.ts';
import { checkNotBlank } from './usage.ts';

/** kubectl's `-f`, `-R` and `-k`. */
export interface ManifestSource {
  filename?: string[];
  recursive?: boolean;
  /** A kustomization, which `kubectl kustomize` builds. */
  kustomize?: string;
}

interface Request extends ManifestSource {
  stdin?: Readable;
  env: Record<string, string | undefined>;
}

/** Undefined when the request names neither files nor a kustomization. */
export async function readManifestSource(request: Request, host: Observer): Promise<SourceManifest[] | undefined> {
  const { filename, recursive, kustomize, stdin } = request;
  if (kustomize === undefined) return filename && readManifests(filename, { recursive, stdin });
  if (filename || recursive) throw new UsageError('-k goes with neither -f nor -R');
  checkNotBlank({ kustomize }, 'a folder');
  const file = `kubectl kustomize ${kustomize}`;
  const manifests = [...manifestsIn(await build(kustomize, request.env, host), file)];
  if (manifests.length === 0) throw new InputError({ file }, 'gives no objects');
  return manifests;
}

function build(folder: string, env: Request['env'], host: Observer): Promise<string> {
  const options = { env, signal: host.signal, maxBuffer: LIMITS.fileBytes };
  return new Promise((resolve, reject) => {
    execFile('kubectl', ['kustomize', '--', folder], options, (error, stdout, stderr) => {
      const said = scrub(stderr.trim().replace(/^error: /i, ''));
      if (error?.code === 'ENOENT')
        reject(new UsageError('-k needs kubectl in PATH; or pipe kustomize build into -f -'));
      else if (error) reject(new InputError({ file: folder }, `kubectl kustomize failed: ${said || error.message}`));
      else {
        for (const text of said.split('\n').filter(Boolean)) host.onEvent?.({ type: 'note', text });
        resolve(stdout);
      }
    });
  });
}
