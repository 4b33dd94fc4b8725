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
  library: ['model', 'commands'],
  controller: ['model', 'secrets', 'kube'],
  guard: [...engine, 'controller', 'report', 'pki'],
  pki: [],
  testing: ['model', 'input', 'kube', 'controller', 'pki'],
  mcp: ['model', 'report', 'commands'],
  cli: ['model', 'report', 'commands', 'mcp', 'guard', 'testing'],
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
      name: 'index-is-thin',
      severity: 'error',
      from: { path: '^src/index\\.ts$' },
      to: { path: '^src/', pathNot: folders(['model', 'commands', 'library']) },
    },
    {
      name: 'only-kube-speaks-http',
      comment: 'The two exceptions are servers.',
      severity: 'error',
      from: { pathNot: [folders(['kube', 'testing']), '^src/(controller/health-server|guard/webhook/server)\\.ts$'] },
      to: { path: '^(node:)?(http|https|http2)$|node_modules/undici/' },
    },
    {
      name: 'no-way-around-the-gate',
      comment: 'Steps are carried out by the executor, and the one file that has an executor gates every plan.',
      severity: 'error',
      from: { pathNot: [folders(['execute']), '^src/commands/change\\.ts$'] },
      to: { path: '^src/execute/(executor\\.ts$|wave\\.ts$|steps/)' },
    },
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
  ],
  options: { doNotFollow: { path: 'node_modules' }, exclude: '\\.test\\.ts$', tsPreCompilationDeps: true },
};
