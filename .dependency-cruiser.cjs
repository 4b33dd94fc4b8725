// What each folder of src/ may import. A folder that is not listed here may import nothing.
const core = ['model', 'catalogue', 'snapshot', 'secrets', 'graph', 'impact', 'diagnose'];
const engine = [...core, 'input', 'kube', 'read', 'plan', 'journal', 'execute'];
const layers = {
  model: [],
  catalogue: ['model'],
  snapshot: ['model'],
  secrets: ['model', 'catalogue', 'snapshot'],
  graph: ['model', 'catalogue', 'snapshot', 'secrets'],
  impact: ['model', 'catalogue', 'snapshot', 'graph'],
  diagnose: ['model', 'catalogue', 'snapshot', 'secrets', 'graph', 'impact'],
  plan: core,
  report: [...core, 'plan'],
  input: ['model', 'catalogue'],
  kube: ['model', 'secrets', 'input'],
  read: [...core, 'input', 'kube'],
  journal: ['model'],
  execute: engine,
  commands: [...engine, 'report'],
  library: [...engine, 'commands'],
  controller: ['model', 'secrets', 'kube'],
  guard: [...engine, 'controller', 'report', 'pki'],
  pki: [],
  testing: ['model', 'input', 'kube', 'controller', 'pki'],
  cli: [...engine, 'commands', 'report', 'guard'],
};
const pure = [...core, 'plan', 'report'];
const folders = (names) => `^src/(${names.join('|')})/`;

module.exports = {
  forbidden: [
    ...Object.entries(layers).map(([layer, allowed]) => ({
      name: `${layer}-imports`,
      severity: 'error',
      from: { path: folders([layer]) },
      to: { path: '^(src|test|examples|bench)/', pathNot: folders([layer, ...allowed]) },
    })),
    {
      name: 'unlisted-folder',
      severity: 'error',
      from: { path: '^src/[^/]+/', pathNot: folders(Object.keys(layers)) },
      to: {},
    },
    {
      name: 'core-is-pure',
      severity: 'error',
      from: { path: folders(pure) },
      to: { dependencyTypes: ['core'], pathNot: '^(node:)?(util|crypto)$' },
    },
    {
      name: 'only-kube-speaks-http',
      severity: 'error',
      from: { pathNot: folders(['kube', 'testing']) },
      to: { path: 'node_modules/undici/' },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, exclude: '\\.test\\.ts$', tsPreCompilationDeps: true },
};
