// A container's program: says what it was given, and with --certs serves an admission and a conversion webhook.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { hostname } from 'node:os';
import { json } from 'node:stream/consumers';
import { parseArgs } from 'node:util';

const { values, positionals } = parseArgs({ strict: false });
const { env } = process;
const account = '/var/run/secrets/kubernetes.io/serviceaccount';
const token = env.KUBERNETES_SERVICE_HOST
  ? readFileSync(`${account}/token`, 'utf8')
  : JSON.parse(readFileSync(env.KUBECONFIG)).users[0].user.token;
const { sub: user } = JSON.parse(Buffer.from(token.split('.')[1], 'base64url'));
console.error(JSON.stringify({ positionals, env, user, host: hostname() }));
if (!values.certs) process.exit(7);

const [cert, key] = ['tls.crt', 'tls.key'].map((name) => readFileSync(`${values.certs}/${name}`));
createServer({ cert, key }, async (incoming, outgoing) => {
  const { request, ...type } = await json(incoming);
  const convertedObjects = request.objects?.map((object) => ({ ...object, apiVersion: request.desiredAPIVersion }));
  const answer = convertedObjects
    ? { convertedObjects, result: { status: 'Success' } }
    : { allowed: false, status: { message: 'the Pod says no' } };
  outgoing.setHeader('content-type', 'application/json');
  outgoing.end(JSON.stringify({ ...type, response: { uid: request.uid, ...answer } }));
}).listen(Number(values.port), '127.0.0.1');
