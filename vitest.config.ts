import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const source = (path: string): string => fileURLToPath(new URL(`./src/${path}`, import.meta.url));

/** The longest first. The HTML test may have to install Chromium. */
const SLOW = [
  'html',
  'repair',
  'explored',
  'manual',
  'helm',
  'differential',
  'incidents',
  'mistakes',
  'chart',
  'why',
  'explorer',
  'delete',
  'fix',
];

/** A slow file that starts last leaves the other workers idle. */
class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId, project }: TestSpecification): number => {
      if (project.name === 'pure') return SLOW.length + 1;
      const index = SLOW.findIndex((word) => moduleId.slice(project.config.root.length).includes(word));
      return index < 0 ? SLOW.length : index;
    };
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

const resolve = {
  alias: {
    'unmoor/controller': source('controller/index.ts'),
    'unmoor/testing': source('testing/index.ts'),
    unmoor: source('index.ts'),
  },
};

const common = {
  // No test mocks a module, and loading the source anew for each file would cost more than most of them.
  isolate: false,
  // Reading a cluster makes much short-lived garbage.
  execArgv: ['--min-semi-space-size=64', '--max-semi-space-size=64'],
  testTimeout: 240_000,
  hookTimeout: 240_000,
  env: {
    // A test that forgets to name its kubeconfig must fail, not reach the developer's cluster.
    KUBECONFIG: '/nonexistent/kubeconfig',
    KUBERNETES_SERVICE_HOST: '',
    // A dozen Go programs share the cores, and each would spend CPU on idle threads and on collecting garbage.
    GOMAXPROCS: '1',
    GOGC: '400',
    // Memory that Go hands back at once has to be faulted in again, which is dear in a virtual machine.
    GODEBUG: 'madvdontneed=0',
  },
};

export default defineConfig({
  test: {
    projects: [
      { resolve, test: { ...common, name: 'pure', include: ['{src,examples}/**/*.test.ts'] } },
      {
        resolve,
        test: {
          ...common,
          name: 'whole',
          include: ['test/**/*.test.ts'],
          globalSetup: 'test/support/global-setup.ts',
          setupFiles: 'test/support/setup.ts',
        },
      },
    ],
    // Tests on a real control plane mostly wait for its controllers, so more workers than cores pays.
    maxWorkers: 4,
    sequence: { sequencer: SlowestFirst },
  },
});
