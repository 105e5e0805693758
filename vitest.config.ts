import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { ALL_TESTS } from './test/support/sample.ts';

/** These replace a module, so they need a fresh copy of the rest. */
const MOCKING = ['test/reconcile/watch/watch.test.ts'];

/** CI has no time for these. */
const LEFT_OUT = ALL_TESTS
  ? []
  : ['test/infra/release.test.ts', 'test/infra/package/install.test.ts', 'test/waves/real.test.ts'];

/** Each takes minutes, most of them in waiting out real delays. Started first, they overlap the rest. */
const LONGEST = [
  'test/real/traefik/traefik.test.ts',
  'test/simulator/seeds.test.ts',
  'test/cli/real.test.ts',
  'test/real/real.test.ts',
  'test/waves/real.test.ts',
];

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      Number(!LONGEST.some((file) => moduleId.endsWith(file)));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    projects: [
      // Each worker loads the source only once.
      {
        extends: true,
        test: {
          name: 'shared',
          include: ['test/**/*.test.ts'],
          exclude: [...MOCKING, ...LEFT_OUT],
          isolate: false,
        },
      },
      { extends: true, test: { name: 'isolated', include: MOCKING } },
    ],
    sequence: { sequencer: LongestFirst },
    // Many tests wait on real servers, so there are more workers than cores.
    maxWorkers: availableParallelism() + 1,
    // Nearly all that a simulated release allocates is garbage by its end.
    execArgv: ['--max-semi-space-size=64'],
    // Generous, because they only catch a hang: speed is shown by benchmarks.
    testTimeout: 180_000,
    hookTimeout: 300_000,
    // A real server can be slow, or lose its port, on a busy machine. A breach of a law is never retried.
    retry: {
      count: 1,
      condition:
        /^(?![\s\S]*(law \d|may find no pod))[\s\S]*(ETIMEDOUT|ECONNRESET|EADDRINUSE|was silent for)/,
    },
    // No test may reach AWS, whatever credentials the machine has.
    env: {
      AWS_ACCESS_KEY_ID: 'testing',
      AWS_SECRET_ACCESS_KEY: 'testing',
      AWS_SESSION_TOKEN: '',
      AWS_REGION: 'us-east-1',
      AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
      AWS_EC2_METADATA_DISABLED: 'true',
      // The control plane's servers then spend less of the two cores on their garbage.
      GOGC: '300',
    },
  },
});
