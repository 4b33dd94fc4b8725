import { expect, test } from 'vitest';
import { FORBIDDEN, why } from '../../../test/support/graph.ts';
import {
  BACKEND,
  deleted,
  event,
  FINALIZER,
  namespace,
  object,
  operator,
  stuck,
  uninstalled,
  webhook,
} from '../../../test/support/world.ts';

const NAME = 'check.warden.io';
const VALIDATING = `ValidatingWebhookConfiguration ${NAME}`;
const MUTATING = `MutatingWebhookConfiguration ${NAME}`;
const REMOVE = [{ type: 'remove-webhook', configuration: { name: NAME }, webhook: NAME }];
const dryRun = (answer) => ({ reply: ({ op }) => op === 'probe' && answer });
const refused = (status, message) => dryRun({ failure: { status, message } });
const CALL_FAILS = refused(
  500,
  `Internal error occurred: failed calling webhook "${NAME}": failed to call webhook: Post "https://gate.hooks.svc:443/?timeout=10s": no endpoints`,
);
const INVALID = refused(422, 'Tree "oak" is invalid: spec: Forbidden: may not change');
const [hook, mutator] = [webhook(NAME), webhook(NAME, { mutating: true })];

test.each([
  [
    'a webhook that was uninstalled',
    [hook],
    CALL_FAILS,
    { confidence: 'certain', culprit: VALIDATING, repairs: REMOVE },
  ],
  [
    'a webhook whose namespace is terminating',
    [hook, ...BACKEND, deleted(namespace('hooks'))],
    CALL_FAILS,
    { repairs: REMOVE },
  ],
  [
    'a webhook that is installed',
    [hook, ...BACKEND],
    CALL_FAILS,
    { confidence: 'certain', culprit: VALIDATING, repairs: [] },
  ],
  [
    'a webhook that has lost only its Service',
    [hook, ...BACKEND.slice(1)],
    CALL_FAILS,
    { repairs: [], commands: ['kubectl describe deployment/checker -n hooks'] },
  ],
  [
    'a webhook that is called by URL',
    [webhook(NAME, { clientConfig: { url: 'https://warden.test' } })],
    CALL_FAILS,
    { culprit: VALIDATING, repairs: [] },
  ],
  [
    'the one of two namesakes whose Service the server names',
    [webhook(NAME, { mutating: true, service: { namespace: 'other', name: 'gate' } }), hook],
    CALL_FAILS,
    { culprit: VALIDATING },
  ],
  [
    'a webhook that denies',
    [hook],
    refused(400, `admission webhook "${NAME}" denied the request: no`),
    { confidence: 'likely', culprit: VALIDATING, repairs: [] },
  ],
  [
    'a policy',
    [],
    refused(422, `trees "oak" is forbidden: ValidatingAdmissionPolicy 'freeze' with binding 'b' denied request: no`),
    { confidence: 'likely', culprit: 'ValidatingAdmissionPolicy freeze', repairs: [] },
  ],
  [
    'a mutating policy',
    [],
    refused(403, `policy 'stamp' with binding 'b' denied request: no such key: team`),
    { confidence: 'likely', culprit: 'MutatingAdmissionPolicy stamp', repairs: [] },
  ],
  [
    'a webhook that puts it back',
    [mutator],
    dryRun({ allowed: false }),
    { confidence: 'likely', culprit: MUTATING, repairs: [] },
  ],
  [
    'a webhook that makes the object invalid',
    [mutator],
    INVALID,
    { confidence: 'likely', culprit: MUTATING, repairs: [] },
  ],
  [
    'a rule of the schema',
    [],
    INVALID,
    { confidence: 'likely', culprit: 'CustomResourceDefinition trees.orchard.example.com' },
  ],
  [
    'a dead webhook, when we may not try',
    [hook],
    dryRun(FORBIDDEN),
    { confidence: 'likely', culprit: VALIDATING, gaps: ['trees.orchard.example.com (dry run)'] },
  ],
])('the removal of a finalizer is blocked by %s', async (_, others, circumstances, expected) => {
  expect(await why(stuck(), others, circumstances)).toMatchObject([
    { cause: 'webhook-blocking', finalizer: FINALIZER, ...expected },
  ]);
});

test.each([
  ['the dry run passes', [hook], {}],
  ['the object has just changed', [hook], refused(409, 'the object has been modified')],
  ['we may not try, and the webhook is installed', [hook, ...BACKEND], dryRun(FORBIDDEN)],
  ['we may not try, and its failures are ignored', [webhook(NAME, { failurePolicy: 'Ignore' })], dryRun(FORBIDDEN)],
  ['we may not try, and it sees only creations', [webhook(NAME, { operations: ['CREATE'] })], dryRun(FORBIDDEN)],
])('admission is not blamed when %s', async (_, others, circumstances) => {
  expect(await why(stuck(), others, circumstances)).toMatchObject([{ cause: 'unknown' }]);
});

test.each([
  [
    'its complaint about the webhook is no second cause',
    [...operator(), event(stuck(), `failed calling webhook "${NAME}"`)],
    [],
  ],
  ['another complaint is', [...operator(), event(stuck(), 'roots too deep')], ['cleanup-failing']],
  ['its absence is', uninstalled(), ['controller-gone']],
])('behind a webhook stands a controller: %s', async (_, others, next) => {
  const findings = await why(stuck(), [hook, ...others], CALL_FAILS);
  expect(findings.map(({ cause }) => cause)).toEqual(['webhook-blocking', ...next]);
});

test("a webhook on DELETE blocks a namespace's content, of which a few are tried", async () => {
  const content = Array.from({ length: 20 }, (_, index) => object('ConfigMap', `shop/map-${index}`));
  const tried = [];
  const reply = (read) =>
    read.op === 'probe' && !read.kind.startsWith('Namespace') && tried.push(read) && CALL_FAILS.reply(read);
  expect(
    await why(deleted(namespace('shop')), [webhook(NAME, { operations: ['DELETE'] }), ...content], { reply }),
  ).toMatchObject([
    {
      cause: 'webhook-blocking',
      confidence: 'certain',
      count: 20,
      finalizer: undefined,
      chain: ['Namespace shop'],
      repairs: REMOVE,
    },
  ]);
  expect(tried).toHaveLength(3);
});
