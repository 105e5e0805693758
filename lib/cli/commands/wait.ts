import type { RolloutView } from '../../core/model/view.ts';
import { explanationOf } from '../../core/view/explanation.ts';
import type { Client } from '../client/client.ts';
import { EXIT } from '../exit.ts';
import { follow } from '../follow.ts';
import { isFleet } from '../options.ts';
import type { Shell } from '../shell.ts';
import { progressOn } from '../show/progress.ts';
import { resultLine } from '../show/result.ts';
import { type Output, show } from '../terminal/data.ts';
import type { Line } from '../terminal/text.ts';
import { endingOf, resultOf, revisionOf, type Verdict, type WaitOptions, type Wanted } from '../verdict.ts';
import { explanationLines } from './get.ts';

export async function wait(shell: Shell, name: string, options: WaitOptions): Promise<number> {
  if (isFleet(options)) return (await import('../fleet/wait.ts')).waitForFleet(shell, name, options);
  const client = await shell.open(options);
  const following = { stepping: !options.readOnly, until: shell.clock.now() + options.timeout };
  const progress = progressOn(shell, options);
  let revision: number | undefined;
  let verdict: Verdict | undefined;
  let last: RolloutView | undefined;

  for await (const look of follow(shell, client, { namespace: client.namespace, name }, following)) {
    const { view } = look;
    last = view;
    progress(view);
    revision = (options.image === undefined ? revision : undefined) ?? revisionOf(view, options) ?? revision;
    const ending = endingOf(look, revision, options);
    verdict = ending.verdict;
    if (ending.final) break;
  }
  return conclude(shell, client, options, verdict ?? 'timedOut', revision, last);
}

export function conclude(
  { terminal }: Shell,
  client: Client,
  options: Output & Wanted,
  verdict: Verdict,
  revision: number | undefined,
  view: RolloutView | undefined,
): number {
  const { result, tone } = resultOf(verdict, view);
  const subject = revision === undefined ? `no revision has image ${options.image}` : `revision ${revision}`;
  const successor = verdict === 'superseded' ? `, by revision ${view?.revision}` : '';
  const why: Line[] =
    view && verdict !== 'healthy' ? ['', ...explanationLines(explanationOf(view, client.address)), ''] : [];
  show(terminal, options, { result, revision, target: client.target, rollout: view }, [
    ...why,
    resultLine(client, result, `${subject}${successor}`, tone),
  ]);
  return verdict === 'healthy' ? EXIT.ok : EXIT[verdict];
}
