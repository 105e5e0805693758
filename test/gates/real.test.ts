import { describe, vi } from 'vitest';
import { stageForFile } from '../support/real-stage.ts';
import { approvals } from './real/approvals.ts';
import { crds } from './real/crds.ts';
import { USERS } from './real/stage.ts';

// The cases mostly wait, so they all run at once. Each has a namespace, and policies that match only that.
vi.setConfig({ maxConcurrency: 30, testTimeout: 400_000 });

const stage = await stageForFile({
  users: USERS,
  // It fills in `edit`.
  controllers: ['clusterrole-aggregation-controller'],
});

describe.skipIf(!stage).concurrent('gates on a real control plane', () => {
  approvals(stage);
  crds(stage);
});
