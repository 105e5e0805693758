import type { Example } from './examples.ts';
import type { App, Play } from './play.ts';
import { numberText } from './table.ts';

/** What a scenario set out to show, and whether that is what happened. */
export interface Finding {
  text: string;
  holds: boolean;
}

export interface Titled {
  title: string;
  example: Example;
}

export interface Scenario extends App, Titled {
  run(play: Play): Promise<Finding>;
}

/** Requests are likeliest to fail just after the last pods have gone. */
export const AFTERMATH_SECONDS = 20;
/** How long a person takes to make up their mind. */
const THINK_SECONDS = 15;

async function releaseToPause(play: Play, colour: string, step?: number): Promise<void> {
  await play.apply(colour);
  await play.untilPhase('Paused', step);
  await play.untilStill();
  await play.wait(THINK_SECONDS);
}

async function promoteToEnd(play: Play): Promise<void> {
  await play.command('promote');
  await play.untilPhase('Healthy');
  await play.untilStill();
}

export const STANDBY: Scenario = {
  title: 'Standby after a blue-green promotion',
  name: 'checkout',
  example: 'standby',
  entryPoint: 'service/shop/checkout-active',
  colours: ['red', 'yellow'],
  async run(play: Play): Promise<Finding> {
    await releaseToPause(play, 'yellow');
    await promoteToEnd(play);
    const { role, available } = play.revision('red');
    return {
      text: "Two of red's own pods stand by behind the preview Service, for a rollback.",
      holds: role === 'standby' && available === 2 && play.made('red') === 3,
    };
  },
};

const SMALL_PREVIEW: Scenario = {
  title: 'A small preview stays small',
  name: 'search',
  example: 'small-preview',
  entryPoint: 'service/shop/search-active',
  colours: ['red', 'yellow'],
  async run(play: Play): Promise<Finding> {
    await releaseToPause(play, 'yellow');
    await play.wait(120);
    await play.recap();
    const made = play.made('yellow');
    await play.command('promote');
    await play.until(() => play.revision('yellow').traffic > 0);
    const { available } = play.revision('yellow');
    await play.untilStill();
    return {
      text: `The pause made ${made} pods in all. Traffic moved once ${available} were available.`,
      holds: made === 2 && available === 10,
    };
  },
};

const CHANGE_OF_STRATEGY: Scenario = {
  title: 'Changing strategy in mid-release',
  name: 'cart',
  example: 'strategy-canary',
  entryPoint: 'virtualservice/shop/cart/primary',
  colours: ['red', 'yellow'],
  async run(play: Play): Promise<Finding> {
    await releaseToPause(play, 'yellow');
    await play.apply('yellow', 'change the canary to blue-green', 'strategy-blue-green');
    await play.untilPhase('Paused');
    await play.wait(THINK_SECONDS);
    const waited = play.revision('yellow').traffic === 0;
    await promoteToEnd(play);
    return {
      text: "The release waited at blue-green's first gate, and red has no pod left.",
      holds: waited && play.view.strategy === 'blueGreen' && play.revision('red').size === 0,
    };
  },
};

const KEPT_CANARY: Scenario = {
  title: 'An aborted canary that is kept',
  name: 'payments',
  example: 'kept-canary',
  entryPoint: 'virtualservice/shop/payments/primary',
  colours: ['red', 'yellow'],
  async run(play: Play): Promise<Finding> {
    await releaseToPause(play, 'yellow');
    await play.command('abort');
    await play.wait(100);
    const { traffic, available } = play.revision('yellow');
    return {
      text: 'The pod that was analysed and served 10% still runs, for you to look into.',
      holds: traffic === 0 && available === 1 && play.made('yellow') === 5,
    };
  },
};

const THIRD_VERSION: Scenario = {
  title: 'A third version in mid-release',
  name: 'catalog',
  example: 'third-version',
  entryPoint: 'virtualservice/shop/catalog/primary',
  colours: ['red', 'yellow', 'blue'],
  async run(play: Play): Promise<Finding> {
    await releaseToPause(play, 'yellow', 7);
    await play.apply('blue');
    await play.until(() => play.revision('red').traffic === 100);
    const returned = play.seconds;
    await play.until(() => play.revision('yellow').available < 4);
    const kept = Math.round(play.seconds - returned);
    return {
      text: `Yellow kept its pods for ${kept} s after its traffic left. Blue began at 20%.`,
      holds: kept >= 30 && play.revision('blue').traffic === 20,
    };
  },
};

const BAD_VERSION: Scenario = {
  title: 'A bad version caught by analysis',
  name: 'reviews',
  example: 'failed-analysis',
  entryPoint: 'virtualservice/shop/reviews/primary',
  colours: ['red', 'yellow'],
  async run(play: Play): Promise<Finding> {
    await play.apply('yellow', 'apply yellow, which answers 3 requests in 10 with an error');
    await play.until(() => play.view.aborted || play.view.phase === 'Healthy');
    await play.untilStill();
    const reached = numberText(play.servedBy('yellow'));
    return {
      text: `The release aborted itself, after only ${reached} requests had reached yellow.`,
      holds: play.view.aborted && play.revision('red').traffic === 100,
    };
  },
};

const BAD_BAKE: Scenario = {
  title: 'A release that goes bad while baking',
  name: 'orders',
  example: 'bake',
  entryPoint: 'service/shop/orders-active',
  colours: ['red', 'yellow'],
  async run(play: Play): Promise<Finding> {
    await play.apply('yellow', 'apply yellow, which starts to answer with errors after two minutes');
    await play.until(() => play.revision('yellow').traffic === 100);
    await play.wait(130);
    const gone = play.revision('red').size === 0;
    await play.alarm('orders-5xx', 'ALARM', '12% of replies are errors');
    const fired = play.seconds;
    await play.until(() => play.revision('red').traffic === 100);
    const took = Math.round(play.seconds - fired);
    await play.untilStill();
    return {
      text: `It rolled itself back. Red had new pods and the traffic ${took} s after the alarm.`,
      holds: gone && play.view.rolledBack && play.revision('yellow').size === 0 && play.counts.failed === 0,
    };
  },
};

export const SCENARIOS = [
  STANDBY,
  SMALL_PREVIEW,
  CHANGE_OF_STRATEGY,
  KEPT_CANARY,
  THIRD_VERSION,
  BAD_VERSION,
  BAD_BAKE,
];
