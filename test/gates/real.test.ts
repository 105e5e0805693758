import { describe, vi } from 'vitest';
import { stageForFile } from '../support/real-stage.ts';
import { alarms } from './real/alarms.ts';
import { approvals } from './real/approvals.ts';
import { beforeRelease } from './real/before-release.ts';
import { crds } from './real/crds.ts';
import { freezes } from './real/freezes.ts';
import { people } from './real/people.ts';
import { record } from './real/record.ts';
import { USERS } from './real/stage.ts';
import { upgrade } from './real/upgrade.ts';

// The cases mostly wait, so they all run at once. Each has a namespace, and policies that match only that.
vi.setConfig({ maxConcurrency: 30, testTimeout: 400_000 });

const stage = await stageForFile({
  users: USERS,
  // The first fills in `edit`.
  controllers: ['clusterrole-aggregation-controller', 'job-controller'],
});

describe.skipIf(!stage)('an upgrade on a real control plane', () => upgrade(stage));

describe.skipIf(!stage).concurrent('gates on a real control plane', () => {
  alarms(stage);
  approvals(stage);
  beforeRelease(stage);
  crds(stage);
  record(stage);
  freezes(stage);
  people(stage);
});
