import { describe, vi } from 'vitest';
import { RBAC_GROUP } from '../../lib/operations/rbac.ts';
import { stageForFile } from '../support/real-stage.ts';
import { worstHour } from '../way-back/worst-hour.ts';
import { groundOn } from './ground.ts';
import { judging } from './judging.ts';
import { scenarios } from './scenarios.ts';
import { AUDITED, statelessness } from './statelessness.ts';

// The tests mostly wait for delays to pass, so they all run at once, on one control plane.
vi.setConfig({ maxConcurrency: 30, testTimeout: 400_000 });

const stage = await stageForFile({
  kubelet: { startMs: 300 },
  users: [{ name: AUDITED, groups: [RBAC_GROUP] }],
  auditUsers: [AUDITED],
});

describe.skipIf(!stage).concurrent('on a real control plane', () => {
  scenarios(stage);
  statelessness(stage);
  judging(stage);
  worstHour(groundOn(stage));
});
