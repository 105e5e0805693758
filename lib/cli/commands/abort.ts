import type { RolloutView } from '../../core/model/view.ts';
import { revisionText, stableOf } from '../../core/view/explanation.ts';
import type { Client, Request } from '../client/client.ts';
import { EXIT } from '../exit.ts';
import { follow } from '../follow.ts';
import type { Steering } from '../options.ts';
import type { Shell } from '../shell.ts';
import { progressOn } from '../show/progress.ts';
import { resultLine } from '../show/result.ts';
import { type Output, show } from '../terminal/data.ts';
import { hasStable, isBackOnStable } from '../verdict.ts';
import { termsOf } from './steer.ts';
import { conclude } from './wait.ts';

interface RetreatOptions extends Steering, Output {
  timeout: number;
  toRevision?: number;
}

export function abort(shell: Shell, name: string, options: RetreatOptions): Promise<number> {
  return retreat(shell, name, options, { verb: 'abort', ...termsOf(options) });
}

export function rollback(shell: Shell, name: string, options: RetreatOptions): Promise<number> {
  return retreat(shell, name, options, {
    verb: 'rollback',
    toRevision: options.toRevision,
    ...termsOf(options),
  });
}

/** It sends before it looks: no read that fails, and no gate that opens meanwhile, may keep it from being recorded. */
async function retreat(
  shell: Shell,
  name: string,
  options: RetreatOptions,
  request: Request,
): Promise<number> {
  const client = await shell.open(options);
  const rollout = { namespace: client.namespace, name };
  const until = shell.clock.now() + options.timeout;
  const progress = progressOn(shell, options);

  let last = await client.send(rollout, request);
  const revision = options.revision ?? last.revision;
  // A rollback to the revision that the spec asks for, after an undo, leaves nothing aborted.
  const { aborted } = last;
  if (aborted && !hasStable(last)) {
    throw new Error(
      `${last.namespace}/${name} is aborted, but has no earlier stable revision to send its traffic to; apply a fix`,
    );
  }
  for await (const { view } of follow(shell, client, rollout, { stepping: true, until })) {
    last = view;
    progress(view);
    if (view.revision !== revision) return conclude(shell, client, options, 'superseded', revision, view);
    if (aborted && !view.aborted)
      throw new Error(`${view.namespace}/${name} is not aborted any more: someone retried it`);
    if (isBackOnStable(view)) return succeed(shell, client, options, view);
  }
  return conclude(shell, client, options, 'timedOut', revision, last);
}

function succeed({ terminal }: Shell, client: Client, options: Output, view: RolloutView): number {
  const { revision, aborted, rolledBack } = view;
  const result = rolledBack || !aborted ? 'rolled back' : 'aborted';
  const text = `${aborted ? `revision ${revision}; ` : ''}all traffic is back on ${revisionText(view, stableOf(view)?.revision)}`;
  const spec = `The spec still asks for ${revisionText(view, revision)}. Revert it, or apply a fix.`;
  show(terminal, options, { result, revision, target: client.target, rollout: view }, [
    ...(rolledBack ? [spec] : []),
    resultLine(client, result, text),
  ]);
  return EXIT.ok;
}
