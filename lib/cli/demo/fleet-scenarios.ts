import type { RolloutView } from '../../core/model/view.ts';
import type { FleetPlay } from './fleet-play.ts';
import { isBaking, isStopped } from './fleet-table.ts';
import { WAVES } from './sandbox.ts';
import { AFTERMATH_SECONDS, type Finding, type Titled } from './scenarios.ts';
import { numberText } from './table.ts';

export interface FleetScenario extends Titled {
  run(play: FleetPlay): Promise<Finding>;
}

const CLUSTERS = Object.keys(WAVES);

const isProven = (view?: RolloutView): boolean => view?.phase === 'Healthy' && !isBaking(view);

const GOOD_VERSION: FleetScenario = {
  title: 'A good version crosses three waves',
  example: 'waves',
  async run(play: FleetPlay): Promise<Finding> {
    await play.apply('yellow');
    let early = false;
    await play.until(() => {
      early ||= play.servedBy('yellow').some((count, index) => {
        const upstream = WAVES[CLUSTERS[index] ?? ''];
        return count > 0 && upstream !== undefined && !isProven(play.views[CLUSTERS.indexOf(upstream)]);
      });
      return play.views.every(isProven);
    });
    await play.showServedBy('yellow');
    return {
      text: 'No cluster served yellow before the wave ahead of it had baked it.',
      holds: !early && play.servedBy('yellow').every((count) => count > 0),
    };
  },
};

const BAD_VERSION: FleetScenario = {
  title: 'A bad version stops at the first wave',
  example: 'waves',
  async run(play: FleetPlay): Promise<Finding> {
    await play.apply('blue');
    await play.until(() => play.views.some(isBaking));
    await play.wait(20);
    await play.alarm('ALARM', '12% of replies are errors');
    await play.wait(AFTERMATH_SECONDS);
    await play.alarm('OK', 'no reply is an error');
    // Until long after the bake would have ended.
    await play.wait(90);
    await play.showServedBy('blue');
    const [first, ...followers] = play.views;
    const elsewhere = play.servedBy('blue').reduce((sum, count, index) => (index > 0 ? sum + count : sum), 0);
    return {
      text: `Staging rolled blue back. It got ${numberText(elsewhere)} requests in the other three clusters.`,
      holds: first?.rolledBack === true && followers.every(isStopped) && elsewhere === 0,
    };
  },
};

export const FLEET_SCENARIOS = [GOOD_VERSION, BAD_VERSION];
