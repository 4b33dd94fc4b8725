import { createServer } from 'node:http';
import type { Registry } from 'prom-client';
import { messageOf } from '../model/errors.ts';
import { type Listener, listen } from './listen.ts';

export interface HealthServerOptions {
  /** 0 takes any free port. */
  port: number;
  /** Default: every interface, as a kubelet's probes need. */
  host?: string;
  registry: Registry;
  /** Why the service is not ready. Empty when it is. */
  problems: () => string[];
}

interface Answer {
  status: number;
  body: string;
  type?: string;
}

/** Serves `/healthz` (the process answers), `/readyz` and `/metrics`. */
export function startHealthServer(options: HealthServerOptions): Promise<Listener> {
  const server = createServer((request, response) => {
    void answer(request.url?.split('?')[0], options)
      .catch((error): Answer => ({ status: 500, body: `${messageOf(error)}\n` }))
      .then(({ status, body, type = 'text/plain; charset=utf-8' }) => {
        response.writeHead(status, { 'content-type': type }).end(body);
      });
  });
  return listen(server, 'metrics', options.port, options.host);
}

async function answer(path: string | undefined, { registry, problems }: HealthServerOptions): Promise<Answer> {
  if (path === '/metrics') return { status: 200, body: await registry.metrics(), type: registry.contentType };
  if (path !== '/healthz' && path !== '/readyz') return { status: 404, body: 'not found\n' };
  const found = path === '/readyz' ? problems() : [];
  return found.length > 0 ? { status: 503, body: `${found.join('\n')}\n` } : { status: 200, body: 'ok\n' };
}
