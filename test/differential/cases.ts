import { ANALYSIS } from './cases/analysis.ts';
import { BLUE_GREEN } from './cases/blue-green.ts';
import { CANARY } from './cases/canary.ts';
import { EXPERIMENTS } from './cases/experiments.ts';
import { PROVIDERS } from './cases/providers.ts';
import { ROUTING } from './cases/routers.ts';
import { RUNS } from './cases/runs.ts';
import { WORKLOAD } from './cases/workload.ts';

export const CASES = [
  ...BLUE_GREEN,
  ...CANARY,
  ...ROUTING,
  ...WORKLOAD,
  ...ANALYSIS,
  ...RUNS,
  ...PROVIDERS,
  ...EXPERIMENTS,
];
