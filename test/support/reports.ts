// Reports for the tests of every output format.
export const ref = (kind, name, namespace) => ({ apiVersion: 'v1', kind, name, ...(namespace && { namespace }) });
export const report = (parts) => ({ apiVersion: 'unmoor/v1', findings: [], gaps: [], ...parts });

export const finding = (parts) => ({
  cause: 'unknown',
  confidence: 'possible',
  summary: 'Nothing says why.',
  object: ref('Widget', 'one', 'shop'),
  count: 1,
  objects: [],
  evidence: [],
  remedies: [],
  ...parts,
});

export function step(action, object, parts = {}) {
  return {
    action,
    summary: `${action} ${object.kind} ${object.name}`,
    status: 'planned',
    object,
    count: 1,
    objects: [object],
    ...parts,
  };
}

const shop = ref('Namespace', 'shop');

export const stuckNamespace = report({
  target: shop,
  observedAt: '2026-03-04T12:00:00Z',
  findings: [
    finding({
      cause: 'node-unreachable',
      confidence: 'certain',
      summary: 'No kubelet confirms that Pod shop/db-0 has stopped.',
      object: ref('Pod', 'db-0', 'shop'),
      culprit: ref('Node', 'worker-1'),
      chain: [shop, ref('PersistentVolumeClaim', 'data', 'shop')],
      evidence: [{ source: 'condition', text: 'Ready=Unknown', object: ref('Node', 'worker-1') }],
      remedies: [{ summary: 'Once the machine is off, delete its Node.', command: 'kubectl delete node worker-1' }],
    }),
    finding({
      cause: 'controller-gone',
      confidence: 'likely',
      summary: 'The controller that serves dns.example.com/record lived in this namespace, and was deleted with it.',
      object: ref('Record', 'www', 'shop'),
      count: 5000,
      finalizer: 'dns.example.com/record',
      since: '2026-03-01T09:00:00Z',
      chain: [shop],
      evidence: [
        { source: 'rbac', text: 'ClusterRoleBinding dns names ServiceAccount shop/dns, which is gone' },
        { source: 'lease', text: 'no leader Lease was found' },
      ],
      remedies: [
        { summary: 'Install the controller in another namespace.' },
        {
          summary: 'Release the finalizer.',
          command: "unmoor fix namespace/shop --finalizer dns.example.com/record '--context=production (europe)'",
          leaks: ['the DNS record www.example.com'],
        },
      ],
    }),
  ],
  gaps: ['secrets', 'configmaps'].map((resource) => ({
    resource,
    type: 'forbidden',
    namespace: 'shop',
    reason: 'forbidden',
  })),
});

export const teardown = report({
  run: '20260304-120000-abcdef',
  warnings: ['Flux manages these objects, and will put them back.'],
  steps: [
    step('delete', ref('Record', 'www', 'shop'), { wave: 0, status: 'done', count: 4, summary: 'delete 4 Records' }),
    step('release', ref('Zone', 'main', 'shop'), { wave: 0, status: 'done', leaks: ['the zone example.com'] }),
    step('delete', ref('Deployment', 'dns', 'shop'), { wave: 2, status: 'failed', reason: 'a webhook refused' }),
    step('delete', shop, { wave: 3 }),
  ],
});

export const large = report({
  findings: Array.from({ length: 400 }, (_, index) =>
    finding({
      ...stuckNamespace.findings[index % 2],
      object: ref('Secret', `token-${index}`, `team-${index % 40}`),
      chain: index % 3 ? [ref('Namespace', `team-${index % 4}`)] : undefined,
      count: index === 0 ? 25_000 : 1,
      ...(index % 5 === 0 && { cause: 'orphan', summary: `The owner of token-${index} is gone.` }),
    }),
  ),
  steps: Array.from({ length: 25_000 }, (_, index) =>
    step('delete', ref(`Kind${index % 20}`, `item-${index}`, 'shop'), { wave: Math.min(index % 20, 3) }),
  ),
});

/** A report in which every string that comes from a cluster is `text`. */
export function reportSaying(text) {
  const object = { apiVersion: text, kind: text, namespace: text, name: text, uid: text };
  const one = finding({
    summary: text,
    object,
    culprit: object,
    finalizer: text,
    chain: [object],
    since: text,
    context: text,
    fields: [{ path: text, managers: [text] }],
    evidence: [{ source: text, text, object }],
    remedies: [{ summary: text, command: text, leaks: [text] }],
  });
  const diff = [{ op: 'change', path: text, before: `a\n${text}`, after: text }];
  return report({
    target: object,
    observedAt: text,
    findings: [one, finding({ count: 2 })],
    gaps: [{ type: 'failed', resource: text, reason: text, namespace: text, context: text }],
    steps: [step(text, object, { summary: text, reason: text, leaks: [text], wave: 1, diff })],
    warnings: [text],
    run: text,
  });
}
