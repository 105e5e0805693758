/** `freeze` and `thaw` across clusters. Each write is conditional on the policy as it was shown. */
import { setMaxListeners } from 'node:events';
import type { Cluster } from '../../cluster/cluster.ts';
import { Refusal } from '../../core/kube/refusal.ts';
import * as freezes from '../../operations/freeze.ts';
import { withFleet } from '../client/fleet.ts';
import { openCluster, senderOn } from '../client/open.ts';
import {
  choiceOf,
  type FreezeOptions,
  frozenBy,
  heldText,
  refuseApi,
  scopeText,
  stillText,
  termsText,
  thawedBy,
  untilOf,
} from '../commands/freeze.ts';
import type { Shell } from '../shell.ts';
import { runBulk } from './bulk.ts';
import type { Item, Outcome } from './items.ts';

type Change = Omit<Item, 'cluster'>;

function onEach(
  shell: Shell,
  options: FreezeOptions,
  changeOn: (cluster: Cluster) => Promise<Change>,
): Promise<number> {
  refuseApi(shell, options);
  const { kubeconfig } = options;
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  return withFleet({ ...options, namespace: undefined }, shell, (fleet) =>
    runBulk(shell, fleet, options, {
      survey: async (context: string): Promise<Change> =>
        changeOn((await openCluster({ kubeconfig, context }, shell)).until(closing.signal)),
      plan: (found: ReadonlyMap<string, Change>): Item[] =>
        [...found].map(([cluster, change]) => ({ cluster, ...change })),
      joint: false,
    }),
  ).finally(() => closing.abort());
}

export function freezeAll(shell: Shell, name: string | undefined, options: FreezeOptions): Promise<number> {
  // The same moment for all, whatever their clocks say.
  const until = untilOf(options, shell.clock.now());
  return onEach(shell, options, async (cluster) => {
    const sender = await senderOn(cluster);
    const reason = options.reason?.trim() || `by ${sender}`;
    const freezing = await freezes.freezingOf(cluster, choiceOf(name, options), () => ({ reason, until }));
    const { freeze, replaced, policy } = freezing;
    const text = `${scopeText(freeze)}, ${termsText(freeze)}`;
    if (replaced && termsText(replaced) === termsText(freeze))
      return { result: 'already done', message: `frozen: ${text}` };
    const held = await freezes.heldBy(cluster, policy).catch(() => undefined);
    const instead = replaced && `This replaces the freeze ${termsText(replaced)}.`;
    return {
      result: 'planned',
      message: [`freeze ${text}.`, instead, held && heldText(held)].filter(Boolean).join(' '),
      async send(): Promise<Outcome> {
        await frozenBy(shell, cluster, sender, freezing);
        return { result: 'done', message: `frozen by policy ${freeze.policy}` };
      },
    };
  });
}

export function thawAll(shell: Shell, name: string | undefined, options: FreezeOptions): Promise<number> {
  // Or a second run would end whichever freeze is left in a cluster that the first one thawed.
  const choice = { ...choiceOf(name, options), exact: true };
  return onEach(shell, options, async (cluster) => {
    const thawing = await freezes.thawingOf(cluster, choice).catch((error) => {
      // A policy that was made for a freeze goes with it.
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      return freezes.thawingOf(cluster, { scope: choice.scope, exact: true }).then(
        ({ ended, remaining }): freezes.Thawing => ({
          remaining: [...(ended ? [ended] : []), ...remaining],
        }),
      );
    });
    const { ended, remaining } = thawing;
    const withRest = (text: string): string => [text, ...remaining.map(stillText)].join('; ');
    if (!ended) return { result: 'already done', message: withRest('there is no such freeze') };
    return {
      result: 'planned',
      message: `end the freeze of ${scopeText(ended)}, ${termsText(ended)}`,
      async send(): Promise<Outcome> {
        await thawedBy(shell, cluster, thawing, options);
        return { result: 'done', message: withRest(`policy ${ended.policy} is thawed`) };
      },
    };
  });
}
