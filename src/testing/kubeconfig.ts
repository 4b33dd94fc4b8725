import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { base64 } from '../model/string-data.ts';
import type { KeyPair } from '../pki/certificates.ts';

export interface Access {
  server: string;
  /** The authority's certificate, in PEM. */
  ca: string;
  credentials: { token: string } | KeyPair;
  namespace?: string;
}

/** Writes a self-contained kubeconfig into `directory`, and gives its path. */
export async function writeKubeconfig(directory: string, access: Access): Promise<string> {
  const { server, ca, credentials, namespace } = access;
  const name = 'test';
  const user =
    'token' in credentials
      ? credentials
      : { 'client-certificate-data': base64(credentials.cert), 'client-key-data': base64(credentials.key) };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': base64(ca) } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    'current-context': name,
  };
  const path = join(directory, `${randomUUID()}.kubeconfig`);
  await writeFile(path, JSON.stringify(config, null, 2), { mode: 0o600 });
  return path;
}
