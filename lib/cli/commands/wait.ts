import type { RolloutView } from '../../core/model/view.ts';
import { explanationOf } from '../../core/view/explanation.ts';
import type { Client } from '../client/client.ts';
import { EXIT } from '../exit.ts';
import { follow } from '../follow.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import { progressOn } from '../show/progress.ts';
import { resultLine } from '../show/result.ts';
import { type Output, show } from '../terminal/data.ts';
import type { Line, Tone } from '../terminal/text.ts';
import { hasStable, isBackOnStable, revisionOf, type Verdict, verdictOf, type Wanted } from '../verdict.ts';
import { explanationLines } from './get.ts';

interface WaitOptions extends Connection, Output, Wanted {
  timeout: number;
  pastPromotion?: boolean;
  bake?: boolean;
  readOnly?: boolean;
}

const WORDS: Record<Verdict, [word: string, tone: Tone]> = {
  healthy: ['healthy', 'green'],
  aborted: ['aborted', 'red'],
  superseded: ['superseded', 'yellow'],
  awaitingPromotion: ['awaiting promotion', 'yellow'],
  timedOut: ['timed out', 'red'],
  degraded: ['degraded', 'red'],
};

export async function wait(shell: Shell, name: string, options: WaitOptions): Promise<number> {
  const client = await shell.open(options);
  const following = { stepping: !options.readOnly, until: shell.clock.now() + options.timeout };
  const progress = progressOn(shell, options);
  let revision: number | undefined;
  let verdict: Verdict | undefined;
  let last: RolloutView | undefined;

  for await (const { view, early } of follow(
    shell,
    client,
    { namespace: client.namespace, name },
    following,
  )) {
    last = view;
    progress(view);
    revision = (options.image === undefined ? revision : undefined) ?? revisionOf(view, options) ?? revision;
    verdict = verdictOf(view, revision);
    if (verdict === 'awaitingPromotion' && options.pastPromotion) verdict = undefined;
    // The only gates that a Healthy release has are those of its bake.
    if (verdict === 'healthy' && options.bake && view.waitingFor.some(({ kind }) => kind === 'gate'))
      verdict = undefined;
    // If nothing else steps it, leaving now would leave the traffic on the aborted revision.
    const retreating = verdict === 'aborted' && hasStable(view) && !isBackOnStable(view);
    // Nor may it end on a step that nobody has taken, and that nobody may take once it has left.
    if (verdict && !retreating && !(early && verdict !== 'superseded')) break;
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
  const [word, tone] = WORDS[verdict];
  const result = verdict === 'aborted' && view?.rolledBack ? 'rolled back' : word;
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
