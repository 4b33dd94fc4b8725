// Serves the real control plane's objects a second time, as openshift-apiserver does: see its project proxy, its
// authorization registry, and newISTag. Every write goes to the real server.
import { buffer, json } from 'node:stream/consumers';
import { writeKubeconfig } from '../../src/testing/kubeconfig.ts';
import { sendJson, serveOnLoopback } from '../../src/testing/loopback.ts';
import { parseCall } from '../../src/testing/proxy/call.ts';
import { openUpstream } from '../../src/testing/proxy/upstream.ts';
import { crd } from './manifests.ts';

export const STREAMS = crd('image.openshift.io', 'ImageStream');
const VERBS = ['create', 'delete', 'get', 'list', 'patch', 'update'];
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const MIRRORS = [
  { group: 'project.openshift.io', kind: 'Project', at: '/api/v1', source: 'namespaces', watch: true },
  { group: 'authorization.openshift.io', kind: 'Role', at: RBAC, source: 'roles' },
  { group: 'authorization.openshift.io', kind: 'RoleBinding', at: RBAC, source: 'rolebindings' },
  { group: 'image.openshift.io', kind: 'ImageStreamTag', at: '/apis/image.openshift.io/v1', source: 'imagestreams' },
].map((mirror) => ({ ...mirror, plural: `${mirror.kind.toLowerCase()}s`, isTag: mirror.source === 'imagestreams' }));

/** The lists of the kinds that are `last`, `mirrors` or `sources`, are answered after those of the others. */
export async function serveMirrors(plane, { last = 'mirrors', namespace = 'default' } = {}) {
  const upstream = await openUpstream(plane);
  const calls = [];
  const send = (method, path, body?, headers = {}) =>
    upstream.send(
      { method, path },
      { 'content-type': 'application/json', ...headers },
      Buffer.from(body ? JSON.stringify(body) : ''),
    );

  async function mirrored(mirror, call, request, response) {
    const [name, tag] = mirror.isTag ? (call.name?.split(':') ?? []) : [call.name];
    const { search } = new URL(call.path, 'https://127.0.0.1');
    const home = `${mirror.at}${call.namespace ? `/namespaces/${call.namespace}` : ''}/${mirror.source}`;
    const path = name ? `${home}/${name}` : home;
    const refuse = (code, reason) => sendJson(response, code, { kind: 'Status', code, reason, details: call });
    if (call.verb === 'watch') return mirror.watch ? watch(mirror, path + search, response) : refuse(405, 'NotAllowed');
    if (call.verb === 'list') {
      const list = await json(await send('GET', path + search));
      const items = list.items.flatMap((item) => viewsOf(mirror, item));
      return sendJson(response, 200, { kind: `${mirror.kind}List`, metadata: list.metadata, items });
    }
    const stored = await json(await send('GET', path));
    const view = stored.metadata.uid && viewsOf(mirror, stored).find(({ metadata }) => metadata.name === call.name);
    const setTags = async (tags) => json(await send('PUT', path, { ...stored, spec: { tags } }));
    if (call.verb === 'create') {
      if (view) return refuse(409, 'AlreadyExists');
      const stream = await setTags([...stored.spec.tags, call.body.tag]);
      if (stream.code === 409) return mirrored(mirror, call, request, response);
      return sendJson(response, 201, viewsOf(mirror, stream).at(-1));
    }
    if (!view) return refuse(404, 'NotFound');
    if (call.verb === 'get') return sendJson(response, 200, view);
    // A Project's labels and annotations can be changed only through its Namespace.
    if (call.verb !== 'delete') {
      return sendJson(response, 422, { kind: 'Status', code: 422, reason: 'Invalid', message: 'field is immutable' });
    }
    if (!mirror.isTag) return relay(await send('DELETE', path, call.body, request.headers), response);
    if (call.body.preconditions.uid !== stored.metadata.uid) return refuse(409, 'Conflict');
    const outcome = call.writes && (await setTags(stored.spec.tags.filter((it) => it.name !== tag)));
    if (outcome?.code === 409) return mirrored(mirror, call, request, response);
    sendJson(response, 200, { kind: 'Status', metadata: {}, status: 'Success' });
  }

  async function watch(mirror, path, response) {
    const reply = await send('GET', path);
    response.on('close', () => reply.destroy()).writeHead(200, { 'content-type': 'application/json' });
    response.flushHeaders();
    let rest = '';
    for await (const chunk of reply) {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop();
      for (const event of lines.map((line) => JSON.parse(line)))
        response.write(`${JSON.stringify({ ...event, object: viewsOf(mirror, event.object)[0] })}\n`);
    }
  }

  const server = await serveOnLoopback(async (request, response) => {
    const body = await buffer(request);
    const call = parseCall(request.method, request.url, body.length > 0 ? JSON.parse(body) : undefined);
    calls.push(call);
    const mirror = MIRRORS.find(({ plural, group }) => call.resource === `${plural}.${group}`);
    const isSource = !mirror && MIRRORS.some(({ source }) => call.resource?.split('.')[0] === source);
    if (call.verb === 'list' && (last === 'mirrors' ? mirror : isSource))
      await new Promise((go) => setTimeout(go, 100));
    if (mirror) return mirrored(mirror, call, request, response);
    const reply = await upstream.send(call, request.headers, body);
    if (call.path.split('?')[0] === '/apis') return sendJson(response, 200, withMirrors(await json(reply)));
    relay(reply, response);
  });
  const { url, ca } = server;
  const kubeconfig = await writeKubeconfig(plane.directory, {
    server: url,
    ca,
    credentials: { token: 'x' },
    namespace,
  });
  return { kubeconfig, calls, stop: () => server.stop().finally(upstream.close) };
}

function relay(reply, response) {
  response.on('close', () => reply.destroy()).writeHead(reply.statusCode, reply.headers);
  response.flushHeaders();
  reply.on('error', () => response.destroy()).pipe(response);
}

function viewsOf({ group, kind, isTag }, object) {
  const type = { apiVersion: `${group}/v1`, kind };
  if (!isTag) return [{ ...object, ...type }];
  const { namespace, name, labels, uid, resourceVersion } = object.metadata;
  const metadata = { namespace, labels, uid, resourceVersion };
  return object.spec.tags.map((tag) => ({ ...type, metadata: { ...metadata, name: `${name}:${tag.name}` }, tag }));
}

function withMirrors(discovery) {
  for (const { group, kind, plural, source, watch } of MIRRORS) {
    if (!discovery.items.some(({ metadata }) => metadata.name === group))
      discovery.items.push({ metadata: { name: group }, versions: [{ version: 'v1', resources: [] }] });
    discovery.items
      .find(({ metadata }) => metadata.name === group)
      .versions[0].resources.push({
        resource: plural,
        responseKind: { kind },
        scope: source === 'namespaces' ? 'Cluster' : 'Namespaced',
        verbs: watch ? [...VERBS, 'watch'] : VERBS,
      });
  }
  return discovery;
}
