import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { delimiter, dirname, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { KubeConfig } from '@kubernetes/client-node';
import { dump } from 'js-yaml';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { connectOptions } from '../../src/cli/connection.ts';
import { loadKubeconfig } from '../../src/kube/config/kubeconfig.ts';
import { choose } from '../../src/kube/config/select.ts';
import { settingsFor } from '../../src/kube/config/settings.ts';
import { connect, createClient, listContexts } from '../../src/kube/connect.ts';
import {
  createAuthority,
  issueClientCertificate,
  issueServerCertificate,
  type KeyPair,
} from '../../src/pki/certificates.ts';
import { type ControlPlane, requestToken, startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { runCommand } from '../../src/testing/process.ts';
import { findProgram } from '../../src/testing/programs/find.ts';
import { serviceAccount } from '../support/manifests.ts';
import { startGateway, startHttpProxy, startSocksProxy } from './relays.ts';

const V1 = 'client.authentication.k8s.io/v1';
const REVIEWS = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
const REVIEW = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
const ROBOT = 'system:serviceaccount:default:robot';
const NO_PROXIES = Object.fromEntries(
  ['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]).map((name) => [name, '']),
);

let plane: ControlPlane;
let port: number;
let robotToken: string;
let alice: KeyPair;
let bob: KeyPair;

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  port = Number(new URL(plane.server).port);
  const [robot] = await plane.create(serviceAccount({ name: 'robot' }));
  robotToken = await requestToken(plane.client, robot.metadata);
  alice = await issueClientCertificate(plane.authority, { user: 'alice' });
  bob = await issueClientCertificate(plane.authority, { user: 'bob' });
});
afterAll(() => plane?.stop());

function config({ cluster, user = { token: plane.token }, name = 'main', namespace, current = name } = {}) {
  const access = { server: plane.server, 'certificate-authority-data': btoa(plane.authority.cert), ...cluster };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': current,
    clusters: [{ name, cluster: access }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  };
}

const asYaml = (value) => dump(JSON.parse(JSON.stringify(value)));
const inline = ({ cert, key }) => ({ 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) });

/** Writes the files into a new home folder, and gives an environment whose KUBECONFIG lists `search`. */
function home(files, search = ['config']) {
  const folder = mkdtempSync(join(plane.directory, 'home-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const bytes = typeof content === 'string' || Buffer.isBuffer(content) ? content : asYaml(content);
    writeFileSync(join(folder, name), bytes, { mode: 0o700 });
  }
  const KUBECONFIG = search.map((name) => name && join(folder, name)).join(delimiter);
  return { ...NO_PROXIES, PATH: process.env.PATH, HOME: folder, KUBECONFIG, KUBERC: 'off' };
}

async function open(options) {
  const client = await connect(options);
  onTestFinished(() => client.close());
  return client;
}

const identity = async (client) =>
  (await client.request({ method: 'POST', path: REVIEWS, body: REVIEW })).status.userInfo;

async function kubectl(env, flags, ...args) {
  const spelled = Object.entries(flags).flatMap(([name, values]) =>
    [values].flat().map((value) => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}=${value}`),
  );
  return runCommand([await findProgram('kubectl'), ...spelled, ...args], { env });
}

/** Who the server takes us for, having checked that it takes kubectl for the same. */
async function agreed(env, flags = {}) {
  const theirs = await kubectl(env, flags, 'auth', 'whoami', '-o=json');
  expect(theirs.code, theirs.stderr).toBe(0);
  const client = await connect(connectOptions(flags, { env, stdin: {}, stderr: new PassThrough() }));
  onTestFinished(() => client.close());
  const ours = await identity(client);
  expect(ours).toEqual(JSON.parse(theirs.stdout).status.userInfo);
  return { ...ours, ...client.destination };
}

async function bothRefuse(env, flags, message) {
  expect((await kubectl(env, flags, 'auth', 'whoami')).code).toBe(1);
  await expect(open({ ...flags, env, stderr: new PassThrough() }).then(identity)).rejects.toThrow(message);
}

describe('choosing a cluster', () => {
  const two = () => ({
    a: config({ name: 'a', user: inline(alice), namespace: 'first' }),
    b: config({ name: 'b', user: inline(bob) }),
  });

  test('the first current context wins, past missing, empty and repeated files', async () => {
    const env = home({ ...two(), empty: '' }, ['missing', '', 'empty', 'a', 'b', 'a']);
    expect(await agreed(env)).toMatchObject({ username: 'alice', context: 'a', namespace: 'first' });
    expect(await listContexts({ env })).toEqual([
      { name: 'a', current: true, server: plane.server, namespace: 'first' },
      { name: 'b', current: false, server: plane.server },
    ]);
  });

  test('the first file to give a name wins, whole', async () => {
    const files = {
      a: config({ user: inline(alice), current: '' }),
      b: config({ user: { token: plane.token, as: 'x' }, namespace: 'no' }),
    };
    expect(await agreed(home(files, ['a', 'b']))).toMatchObject({ username: 'alice', namespace: 'default' });
  });

  test('flags win over files', async () => {
    const env = home(two(), ['a', 'b']);
    expect(await agreed(env, { context: 'b', namespace: 'n' })).toMatchObject({ username: 'bob', namespace: 'n' });
    expect(await agreed(env, { user: 'b', cluster: 'b' })).toMatchObject({ username: 'bob', namespace: 'first' });
    expect(await agreed(env, { kubeconfig: join(env.HOME, 'b') })).toMatchObject({ username: 'bob' });
  });

  test('without KUBECONFIG it reads the home folder', async () => {
    expect(await agreed(home({ '.kube/config': config() }, []))).toMatchObject({ username: 'admin' });
  });

  test('flags alone are enough', async () => {
    const env = home({ ca: plane.authority.cert });
    const flags = { server: plane.server, token: robotToken, certificateAuthority: join(env.HOME, 'ca') };
    expect(await agreed(env, flags)).toMatchObject({ username: ROBOT, server: plane.server });
  });

  test('paths start at the file that holds them', async () => {
    const cluster = { 'certificate-authority-data': undefined, 'certificate-authority': '../ca.crt' };
    const whole = config({ cluster, user: { 'client-certificate': 'me.crt', 'client-key': 'me.key' } });
    const files = {
      'one/config': { ...whole, users: null },
      'two/config': { users: whole.users },
      'ca.crt': plane.authority.cert,
      'two/me.crt': alice.cert.replaceAll('\n', '\r\n'),
      'two/me.key': alice.key,
    };
    expect(await agreed(home(files, ['one/config', 'two/config']))).toMatchObject({ username: 'alice' });
  });

  test.each([
    ['a BOM and CRLF', (value) => `\ufeff${asYaml(value).replaceAll('\n', '\r\n')}`],
    ['UTF-16', (value) => Buffer.from(`\ufeff${asYaml(value)}`, 'utf16le')],
    ['JSON with tabs', (value) => JSON.stringify(value, null, '\t')],
    [
      'a repeated key and a second document',
      (value) => `---\n# mine\ncurrent-context: old\n${asYaml(value)}---\nusers: []\n`,
    ],
  ])('a file saved with %s', async (_, save) => {
    expect(await agreed(home({ config: save(config()) }))).toMatchObject({ username: 'admin' });
  });

  test('a KubeConfig of client-node, through its text', async () => {
    const theirs = new KubeConfig();
    theirs.loadFromString(asYaml(config({ user: inline(bob), namespace: 'apps' })));
    const client = await open({ kubeconfigText: theirs.exportConfig(), env: home({ config: config() }) });
    expect(await identity(client)).toMatchObject({ username: 'bob' });
    expect(client.destination.namespace).toBe('apps');
  });

  test.each([
    [{ context: 'nope' }, () => config(), /context "nope" is not in .*; its contexts are main/],
    [{ user: 'nope' }, () => config(), /user "nope" is not in/],
    [{ kubeconfig: '/nonexistent/file' }, () => config(), /nonexistent\/file: no such file/],
    [{}, () => config({ namespace: 2024 }), /needs text for namespace/],
    [{}, () => ({ ...config(), users: [...config().users, ...config().users] }), /two users are named "main"/],
    [{}, () => config({ user: { token: 't', username: 'u', password: 'p' } }), /both a token and a username/],
    [{}, () => config({ user: { tokenFile: 'lost' } }), /user "main" has a tokenFile that cannot be read/],
    [{}, () => config({ cluster: { 'insecure-skip-tls-verify': true } }), /both a certificate authority and/],
    [{}, () => config({ user: { token: 'wrong' } }), /did not accept the credentials of user "main"/],
    [{}, () => 'clusters: [\nusers: "', /config:\d+: not valid YAML/],
  ])('what kubectl refuses is refused with its cause: %j %$', async (flags, content, message) => {
    await bothRefuse(home({ config: content() }), flags, message);
  });

  test('it never guesses a server', async () => {
    await expect(connect({ env: {} })).rejects.toThrow(/no cluster is configured/);
    await expect(connect({ env: home({ config: config({ current: '' }) }) })).rejects.toThrow(/pass --context/);
    await expect(connect({ env: home({ config: { ...config(), clusters: [] } }) })).rejects.toThrow(/has no server/);
  });

  test('in a Pod it uses the ServiceAccount, unless a kubeconfig says otherwise', async () => {
    const files = { token: robotToken, 'ca.crt': plane.authority.cert, namespace: 'mine\n', config: config() };
    const env = { ...home(files), KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(port) };
    const inPod = async (options) => {
      const client = createClient(
        settingsFor(choose(await loadKubeconfig(options), options, env.HOME), options),
        options,
      );
      onTestFinished(() => client.close());
      return [(await identity(client)).username, client.destination.namespace];
    };
    expect(await inPod({ env: { ...env, KUBECONFIG: '' } })).toEqual([ROBOT, 'mine']);
    expect(await inPod({ env })).toEqual(['admin', 'mine']);
    await expect(inPod({ env, kubeconfigText: asYaml({ ...config(), clusters: [] }) })).rejects.toThrow(/no server/);
  });
});

describe('credentials', () => {
  test('a token file wins over a token, and --token over both', async () => {
    const env = home({
      config: config({ user: { token: plane.token, tokenFile: 'token' } }),
      token: `${robotToken}\n`,
    });
    expect(await agreed(env)).toMatchObject({ username: ROBOT });
    // kubectl lets the file win here too, and so acts as someone whom the user did not ask for.
    expect(await identity(await open({ env, token: plane.token }))).toMatchObject({ username: 'admin' });
  });

  test('a rotated token file is read again', async () => {
    const env = home({ config: config({ user: { tokenFile: 'token' } }), token: 'stale' });
    const client = await open({ env });
    await expect(identity(client)).rejects.toMatchObject({ status: 401 });
    writeFileSync(join(env.HOME, 'token'), robotToken);
    expect(await identity(client)).toMatchObject({ username: ROBOT });
  });

  test("the oidc provider's id-token", async () => {
    const settings = { 'id-token': robotToken, 'idp-issuer-url': plane.server, 'client-id': 'test' };
    const env = home({ config: config({ user: { 'auth-provider': { name: 'oidc', config: settings } } }) });
    expect(await agreed(env)).toMatchObject({ username: ROBOT });
  });

  test('a client certificate and a TLS name from flags, in place of those of the file', async () => {
    const cluster = { 'tls-server-name': 'other' };
    const env = home({ config: config({ cluster, user: {} }), crt: bob.cert, key: bob.key });
    const files = { clientCertificate: join(env.HOME, 'crt'), clientKey: join(env.HOME, 'key') };
    const flags = { ...files, tlsServerName: 'localhost', disableCompression: true };
    expect(await agreed(env, flags)).toMatchObject({ username: 'bob' });
  });

  test('impersonation, from the file and from flags', async () => {
    const user = { token: plane.token, as: 'zoë', 'as-groups': ['a', 'b'], 'as-user-extra': { 'x.io/team': ['é'] } };
    const env = home({ config: config({ user }) });
    expect(await agreed(env)).toMatchObject({ username: 'zoë', extra: { 'x.io/team': ['é'] } });
    expect(await agreed(env, { as: 'sam', asGroup: ['c'], asUid: '7' })).toMatchObject({ username: 'sam', uid: '7' });
  });
});

describe('an expired OIDC id-token', () => {
  const expired = `e30.${Buffer.from('{"exp":1}').toString('base64url')}.x`;

  /** An issuer that takes each refresh token once, and the client's name only in the form. */
  async function withIssuer(settings = {}) {
    const spent = [];
    const keyPair = await issueServerCertificate(plane.authority, { hosts: ['127.0.0.1'] });
    const server = createServer(keyPair, async (request, response) => {
      const form = Object.fromEntries(new URLSearchParams(Buffer.concat(await request.toArray()).toString()));
      const answer = (status, body) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      if (request.url === '/.well-known/openid-configuration') return answer(200, { token_endpoint: `${url}/token` });
      if (form.client_id !== 'cli' || form.client_secret !== 's&t') return answer(401, { error: 'invalid_client' });
      if (form.grant_type !== 'refresh_token' || form.refresh_token !== `refresh-${spent.length}`)
        return answer(400, { error: 'invalid_grant', error_description: form.refresh_token });
      spent.push(form.refresh_token);
      answer(200, { access_token: 'unused', id_token: robotToken, refresh_token: `refresh-${spent.length}` });
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const url = `https://127.0.0.1:${server.address().port}`;
    const provider = {
      'idp-issuer-url': url,
      'idp-certificate-authority-data': btoa(plane.authority.cert),
      'client-id': 'cli',
      'client-secret': 's&t',
      'id-token': expired,
      'refresh-token': 'refresh-0',
      ...settings,
    };
    const env = home({ config: config({ user: { 'auth-provider': { name: 'oidc', config: provider } } }) });
    return { env, spent, saved: () => readFileSync(env.KUBECONFIG, 'utf8') };
  }

  test('is renewed once for all clients, and saved so that kubectl can go on from there', async () => {
    const { env, spent, saved } = await withIssuer();
    const clients = await Promise.all([open({ env }), open({ env })]);
    expect(await Promise.all(clients.map(identity))).toMatchObject([{ username: ROBOT }, { username: ROBOT }]);
    expect(spent).toEqual(['refresh-0']);
    writeFileSync(env.KUBECONFIG, saved().replace(robotToken, expired));
    expect(await agreed(env)).toMatchObject({ username: ROBOT });
    expect(spent).toEqual(['refresh-0', 'refresh-1']);
  });

  test('is read again when kubectl has renewed it', async () => {
    const { env, spent } = await withIssuer();
    const client = await open({ env });
    expect((await kubectl(env, {}, 'auth', 'whoami')).code).toBe(0);
    expect(await identity(client)).toMatchObject({ username: ROBOT });
    expect(spent).toEqual(['refresh-0']);
  });

  test('still serves when the kubeconfig is locked', async () => {
    const { env, saved } = await withIssuer();
    writeFileSync(`${env.KUBECONFIG}.lock`, '');
    const stderr = new PassThrough().setEncoding('utf8');
    expect(await identity(await open({ env, stderr }))).toMatchObject({ username: ROBOT });
    expect(stderr.read()).toMatch(/could not be saved/);
    expect(saved()).toContain(expired);
  });

  test.each([
    [
      { 'refresh-token': 'revoked' },
      /did not renew the id-token of user "main": it answered 400 invalid_grant; log in again$/,
    ],
    [{ 'idp-certificate-authority-data': undefined }, /did not renew.*certificate/],
    [{ 'refresh-token': undefined }, /log in again/],
  ])('is explained with %j', async (settings, message) => {
    await bothRefuse((await withIssuer(settings)).env, {}, message);
  });
});

describe('exec plugins', () => {
  // Gives the next line of `answers` on each run, and the last one from then on.
  const PLUGIN = `#!/bin/sh
printf '%s\\n' "$KUBERNETES_EXEC_INFO" >> "$HOME/runs"
echo "$GREETING $1" >&2
head -n $(wc -l < "$HOME/runs") "$HOME/answers" | tail -n 1
`;

  function withPlugin(statuses, { cluster, user, script = PLUGIN, ...exec } = {}) {
    const { apiVersion = V1 } = exec;
    const settings = { command: './bin/login', args: ['there'], env: [{ name: 'GREETING', value: 'hello' }] };
    const env = home({
      config: config({
        cluster,
        user: { ...user, exec: { apiVersion, interactiveMode: 'IfAvailable', ...settings, ...exec } },
      }),
      'bin/login': script,
      runs: '',
      answers: statuses.map((status) => `${JSON.stringify({ apiVersion, kind: 'ExecCredential', status })}\n`).join(''),
    });
    const runs = () =>
      readFileSync(join(env.HOME, 'runs'), 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    const stderr = new PassThrough().setEncoding('utf8');
    return { env, runs, stderr, client: () => open({ env, stderr }) };
  }
  const certificate = ({ cert, key }) => ({ clientCertificateData: cert, clientKeyData: key });

  test.each([V1, `${V1}beta1`])('%s is told what kubectl tells it', async (apiVersion) => {
    const cluster = {
      'tls-server-name': 'localhost',
      extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { a: 1 } }],
    };
    const { env, runs } = withPlugin([{ token: robotToken }], { apiVersion, provideClusterInfo: true, cluster });
    expect(await agreed(env)).toMatchObject({ username: ROBOT });
    const [theirs, ours] = runs();
    expect(ours).toEqual(theirs);
    expect(ours.spec.cluster.config).toEqual({ a: 1 });
  });

  test('a written token wins over a plugin', async () => {
    const { env, runs } = withPlugin([{ token: robotToken }], { user: { token: plane.token } });
    expect(await agreed(env)).toMatchObject({ username: 'admin' });
    expect(runs()).toEqual([]);
  });

  const allow = (entry) => ({ credentialPluginPolicy: 'Allowlist', credentialPluginAllowlist: [entry] });
  test.each([
    [{ credentialPluginPolicy: 'DenyAll' }, {}, /may not run: credentialPluginPolicy is DenyAll in .*kuberc/],
    [{ credentialPluginPolicy: 'DenyAll' }, { KUBERC: 'off' }, undefined],
    [{ credentialPluginPolicy: 'AllowAll' }, {}, undefined],
    [{ credentialPluginPolicy: 'denyall' }, {}, /must be AllowAll, DenyAll or Allowlist/],
    [{ credentialPluginAllowlist: [{ name: 'login' }] }, {}, /needs credentialPluginPolicy: Allowlist/],
    [allow({}), {}, /each with a command/],
    [allow({ name: 'login' }), {}, undefined],
    [allow({ command: 'login' }), {}, undefined],
    [allow({ command: 'login' }), { PATH: '/usr/bin:/bin' }, /credentialPluginAllowlist lacks it/],
    [allow({ command: 'sh' }), {}, /credentialPluginAllowlist lacks it/],
  ])('under the kuberc %j and %j', async (policy, settings, refusal) => {
    const { env, runs, stderr } = withPlugin([{ token: robotToken }]);
    mkdirSync(join(env.HOME, '.kube'));
    const preference = { apiVersion: 'kubectl.config.k8s.io/v1beta1', kind: 'Preference', ...policy };
    writeFileSync(join(env.HOME, '.kube/kuberc'), asYaml(preference));
    const PATH = [join(env.HOME, 'bin'), env.PATH].join(delimiter);
    const login = open({ env: { ...env, KUBERC: '', PATH, ...settings }, stderr }).then(identity);
    if (refusal) await expect(login).rejects.toThrow(refusal);
    else expect(await login).toMatchObject({ username: ROBOT });
    expect(runs()).toHaveLength(refusal ? 0 : 1);
  });

  test('a plugin is not looked for in the PATH that the kubeconfig gives it', async () => {
    const { HOME } = home({ 'sso-login': PLUGIN });
    const { env } = withPlugin([], { command: 'sso-login', env: [{ name: 'PATH', value: HOME }] });
    await bothRefuse(env, {}, /sso-login is not installed/);
  });

  test('parallel requests share one run, and one more after a 401', async () => {
    const plugin = withPlugin([{ token: 'revoked' }, { token: robotToken }]);
    const client = await plugin.client();
    const seen = await Promise.all(Array.from({ length: 40 }, () => identity(client)));
    expect(new Set(seen.map(({ username }) => username))).toEqual(new Set([ROBOT]));
    expect(plugin.runs()).toHaveLength(2);
    expect(plugin.stderr.read()).toBe('hello there\nhello there\n');
  });

  test('an expired certificate is replaced, and its connections with it', async () => {
    const script = `#!/bin/sh\nexec "${process.execPath}" "$HOME/soon.cjs"`;
    const plugin = withPlugin([certificate(alice), certificate(bob)], { script });
    const soon = `const fs = require('fs'), at = (name) => process.env.HOME + '/' + name;
      const answer = JSON.parse(fs.readFileSync(at('answers'), 'utf8').split('\\n')[fs.statSync(at('runs')).size ? 1 : 0]);
      fs.appendFileSync(at('runs'), '{}\\n');
      answer.status.expirationTimestamp = new Date(Date.now() + 2000).toISOString();
      console.log(JSON.stringify(answer));`;
    writeFileSync(join(plugin.env.HOME, 'soon.cjs'), soon);
    const client = await plugin.client();
    expect(await identity(client)).toMatchObject({ username: 'alice' });
    await eventually(async () => expect(await identity(client)).toMatchObject({ username: 'bob' }));
    expect(plugin.runs()).toHaveLength(2);
  });

  test.each([
    [{ command: 'no-such-login', installHint: 'Get it from the wiki.' }, /no-such-login is not installed\nGet it from/],
    [{ script: '#!/bin/sh\nexit 3' }, /login failed with exit code 3/],
    [{ script: '#!/bin/sh\necho hunter2' }, /login did not print an ExecCredential as JSON$/],
    [{ interactiveMode: 'Always' }, /needs a terminal/],
    [{ apiVersion: `${V1}alpha1` }, /it must be client.authentication.k8s.io\/v1 or/],
    [{}, /gave neither a token nor a certificate/],
  ])('a failing plugin is explained: %j', async (exec, message) => {
    await bothRefuse(withPlugin([{}], exec).env, {}, message);
  });
});

describe('the way to the server', () => {
  const started = async (starting) => {
    const server = await starting;
    onTestFinished(server.stop);
    return server;
  };
  // A loopback name that the rules of HTTPS_PROXY do not exempt.
  const named = () => ({ server: `https://api.localhost:${port}`, 'tls-server-name': 'localhost' });

  test('an unknown authority or the wrong name is refused, unless checking is off', async () => {
    const stranger = { 'certificate-authority-data': btoa((await createAuthority('stranger')).cert) };
    const env = home({ config: config({ cluster: stranger }) });
    await bothRefuse(env, {}, `cannot connect to ${plane.server}: its certificate is not signed by`);
    expect(await agreed(env, { insecureSkipTlsVerify: true })).toMatchObject({ username: 'admin' });
    await bothRefuse(home({ config: config({ cluster: { 'tls-server-name': 'other' } }) }), {}, /for another name/);
  });

  test("with no authority given, the system's are trusted", async () => {
    const env = home({
      config: config({ cluster: { 'certificate-authority-data': undefined } }),
      ca: plane.authority.cert,
    });
    expect(await agreed({ ...env, SSL_CERT_FILE: join(env.HOME, 'ca') })).toMatchObject({ username: 'admin' });
    await expect(open({ env }).then(identity)).rejects.toThrow(/not signed by/);
  });

  test('a server behind a path, with basic authentication', async () => {
    const logins = new Set();
    const gateway = await started(
      startGateway(plane, (request) => {
        logins.add(request.headers.authorization);
        request.url = request.url.startsWith('/k8s/c-1/') ? request.url.slice('/k8s/c-1'.length) : '/wrong';
        request.headers.authorization = `Bearer ${robotToken}`;
      }),
    );
    const cluster = { server: `${gateway.url}/k8s/c-1/`, 'certificate-authority-data': btoa(gateway.ca) };
    const env = home({ config: config({ cluster, user: { username: 'u', password: 'p:w' } }) });
    expect(await agreed(env)).toMatchObject({ username: ROBOT });
    expect([...logins]).toEqual([`Basic ${btoa('u:p:w')}`]);
  });

  test.each([
    ['http', () => startHttpProxy(port)],
    [
      'https',
      async () =>
        startHttpProxy(port, { keyPair: await issueServerCertificate(plane.authority, { hosts: ['127.0.0.1'] }) }),
    ],
    ['socks5', () => startSocksProxy(port)],
  ])('a proxy-url of %s, with a login', async (scheme, start) => {
    const proxy = await started(start());
    await agreed(home({ config: config({ cluster: { 'proxy-url': `${scheme}://me:p%40ss@${proxy.address}` } }) }));
    expect(proxy.asked.length).toBeGreaterThanOrEqual(2);
    for (const tunnel of proxy.asked) expect(tunnel).toEqual({ target: `127.0.0.1:${port}`, login: 'me:p@ss' });
  });

  test.each([
    ['', () => startHttpProxy(port)],
    ['socks5://', () => startSocksProxy(port)],
  ])('HTTPS_PROXY=%sHOST resolves the name, and is not used for loopback', async (scheme, start) => {
    const proxy = await started(start());
    const HTTPS_PROXY = scheme + proxy.address;
    await agreed({ ...home({ config: config() }), HTTPS_PROXY });
    expect(proxy.asked).toEqual([]);
    await agreed({ ...home({ config: config({ cluster: named() }) }), HTTPS_PROXY });
    expect(proxy.asked.length).toBeGreaterThanOrEqual(2);
    expect(proxy.asked.at(-1)).toEqual({ target: `api.localhost:${port}`, login: '' });
  });

  test("a proxy's refusal names the proxy, and not its password", async () => {
    const proxy = await started(startHttpProxy(port, { refuse: true }));
    const env = home({ config: config({ cluster: { 'proxy-url': `http://me:secret@${proxy.address}` } }) });
    const message = `cannot connect to ${plane.server} through the proxy ${proxy.address}: the proxy answered 407`;
    await bothRefuse(env, {}, message);
  });
});
