import { expect, test } from 'vitest';
import { configMap, crd, namespace, webhookConfiguration } from '../../../test/support/manifests.ts';
import { describeObject } from '../../model/ref.ts';
import { manifestScenario } from './manifest-scenario.ts';

const gadget = (metadata, spec) => ({ apiVersion: 'rig.test/v1', kind: 'Gadget', metadata, spec });
const scenario = (sources) =>
  manifestScenario({ install: [], given: [], steps: [[gadget({ name: 'a' })]], ...sources });

async function writesOf(sources) {
  const writes = [];
  const create = (manifest) => writes.push(`create ${describeObject(manifest)}`);
  const patch = (manifest, body) => writes.push(`patch ${describeObject(manifest)} ${JSON.stringify(body)}`);
  const { given, steps } = scenario(sources).playIn({ create, patch });
  for (const step of Object.values(steps)) await step();
  return [...given.map((manifest) => `given ${describeObject(manifest)}`), ...writes];
}

test.for([
  [
    'a later file updates what an earlier one made',
    { steps: [[gadget({ name: 'a' }, { size: 1, fast: true })], [gadget({ name: 'a' }, { size: 2 })]] },
    ['create Gadget a', 'patch Gadget a {"spec":{"fast":null,"size":2}}'],
  ],
  [
    'a step may update a dependency',
    { given: [gadget({ name: 'a' }, {})], steps: [[gadget({ name: 'a' }, { size: 2 })]] },
    ['given Gadget a', 'patch Gadget a {"spec":{"size":2}}'],
  ],
  [
    'once an object names a namespace, the rest go where kubectl would put them',
    { steps: [[namespace('shop'), gadget({ namespace: 'shop', name: 'a' }), gadget({ name: 'b' })]] },
    ['create Gadget shop/a', 'create Gadget default/b'],
  ],
  ['-n places what names none', { namespace: 'shop' }, ['create Gadget shop/a']],
])('%s', async ([_, sources, expected]) => {
  expect(await writesOf(sources)).toEqual(expected);
});

test('what is shared comes once, its groundwork first, and without what would call a server', () => {
  const definition = crd('rig.test', 'Gadget');
  const converted = { ...definition, spec: { ...definition.spec, conversion: { strategy: 'Webhook', webhook: {} } } };
  const settings = configMap({ namespace: 'system', name: 'settings' });
  const { shared, notes } = scenario({
    install: [settings, webhookConfiguration('hook.rig.test', {}), converted, settings, namespace('default')],
    given: [namespace('shop')],
  });
  expect(shared.map(describeObject)).toEqual([
    'CustomResourceDefinition gadgets.rig.test',
    'Namespace shop',
    'Namespace system',
    'ConfigMap system/settings',
  ]);
  expect(shared[0].spec.conversion).toEqual({ strategy: 'None' });
  expect(notes).toEqual([expect.stringContaining('hook.rig.test is left out'), expect.stringContaining('conversion')]);
});

test('steps with nothing to act on are refused', () => {
  expect(() => scenario({ steps: [[crd('rig.test', 'Gadget')]] })).toThrow('nothing but Namespaces and CRDs');
});
