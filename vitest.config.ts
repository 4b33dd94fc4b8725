import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const source = (path: string): string => fileURLToPath(new URL(`./src/${path}`, import.meta.url));

const SLOW = /explored|mistakes|why\.test|incidents|delete\.test|repair\.test|manual/;

/** A slow file that starts last leaves the other workers idle. */
class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isSlow = ({ moduleId }: TestSpecification): number => Number(SLOW.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a));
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
  testTimeout: 240_000,
  hookTimeout: 240_000,
  env: {
    // A test that forgets to name its kubeconfig must fail, not reach the developer's cluster.
    KUBECONFIG: '/nonexistent/kubeconfig',
    KUBERNETES_SERVICE_HOST: '',
    // A dozen Go programs share the cores, and each would spend CPU on idle threads and on collecting garbage.
    GOMAXPROCS: '1',
    GOGC: '400',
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
