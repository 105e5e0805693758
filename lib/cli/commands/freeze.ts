import type { Cluster } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import { instantOf, timestampOf } from '../../core/kube/kube.ts';
import { addressed, targetText } from '../../core/view/address.ts';
import { countText } from '../../core/view/explanation.ts';
import { settingOf } from '../../lambda/env.ts';
import { listText } from '../../operations/doctor/diagnosis.ts';
import * as freezes from '../../operations/freeze.ts';
import type { BulkOptions } from '../bulk/bulk.ts';
import { openCluster, senderOn } from '../client/open.ts';
import { EXIT } from '../exit.ts';
import { warningOf } from '../failure.ts';
import type { Shell } from '../shell.ts';
import { resultLine } from '../show/result.ts';
import { show } from '../terminal/data.ts';

export interface FreezeOptions extends BulkOptions {
  namespace?: string[];
  selector?: Record<string, string>;
  reason?: string;
  /** In milliseconds. */
  for?: number;
  until?: string;
}

/** With SLUICE_API set, the kubeconfig's current context may be some other cluster. */
export function refuseApi(shell: Shell, { api, kubeconfig, context }: FreezeOptions): void {
  if (api ?? ((kubeconfig ?? context) === undefined && settingOf(shell.env, 'SLUICE_API')))
    throw new Error(
      'the API may not write policies, so that no team can lift one; choose the cluster with --context, to act with your own rights',
    );
}

function clusterOf(shell: Shell, options: FreezeOptions): Promise<Cluster> {
  refuseApi(shell, options);
  const { cluster, kubeconfig, context } = options;
  return openCluster({ cluster, kubeconfig, context }, shell);
}

export const choiceOf = (
  name: string | undefined,
  { namespace, selector }: FreezeOptions,
): freezes.Choice => ({
  name,
  scope: { namespaces: namespace, labels: selector },
});

export function scopeText({ namespaces, labels = {} }: freezes.Scope): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  const which = pairs.length > 0 ? `Rollouts with ${pairs.join(',')}` : 'every Rollout';
  return `${which} in ${namespaces?.join(', ') ?? 'every namespace'}`;
}

export const termsText = ({ reason, until }: freezes.Freeze): string =>
  `until ${until ?? 'it is thawed'}: ${reason}`;

export const stillText = (one: freezes.Freeze): string =>
  `policy ${one.policy} still freezes ${scopeText(one)}, ${termsText(one)}`;

export function untilOf(options: FreezeOptions, now: number): string | undefined {
  const until = options.for === undefined ? options.until : timestampOf(now + options.for);
  if ((instantOf(until) ?? Infinity) > now) return until;
  throw new Error(`the freeze would end at ${until}, which has passed; give a later end`);
}

/** The change is made by now, so what only tells of it must not fail the command. */
function bestEffort<T>({ terminal }: Shell, what: string, work: Promise<T>): Promise<T | undefined> {
  return work.catch((error) => void terminal.note([warningOf(`could not ${what}: ${messageOf(error)}`)]));
}

export function heldText({ rollouts, releasing }: freezes.Held): string {
  const now =
    releasing.length > 0 ? `It holds the release of ${listText(releasing)}` : 'No release is under way';
  return `It matches ${countText(rollouts.length, 'Rollout')}. ${now}. Abort, rollback and scaling go on.`;
}

export async function frozenBy(
  shell: Shell,
  cluster: Cluster,
  sender: string,
  { freeze, write }: freezes.Freezing,
): Promise<void> {
  const message = `${sender} froze releases ${termsText(freeze)}`;
  await bestEffort(shell, 'record an Event', freezes.record(cluster, await write(), 'Frozen', message));
}

export async function thawedBy(
  shell: Shell,
  cluster: Cluster,
  { write }: freezes.Thawing,
  { reason }: FreezeOptions,
): Promise<void> {
  if (!write) return;
  const policy = await write();
  const message = `${await senderOn(cluster)} ended the freeze${reason ? `: ${reason}` : ''}`;
  await bestEffort(shell, 'record an Event', freezes.record(cluster, policy, 'Thawed', message));
}

export async function freeze(
  shell: Shell,
  name: string | undefined,
  options: FreezeOptions,
): Promise<number> {
  const cluster = await clusterOf(shell, options);
  const sender = await senderOn(cluster);
  const freezing = await freezes.freezingOf(cluster, choiceOf(name, options), (now) => ({
    reason: options.reason?.trim() || `by ${sender}`,
    until: untilOf(options, now),
  }));
  const { freeze, replaced, policy } = freezing;
  await frozenBy(shell, cluster, sender, freezing);
  const held = await bestEffort(shell, 'list what it holds', freezes.heldBy(cluster, policy));
  if (replaced) shell.terminal.note([warningOf(`this replaces the freeze ${termsText(replaced)}`)]);
  if (held?.rollouts.length === 0) shell.terminal.note([warningOf('it matches no Rollout yet')]);
  const target = targetText({ context: cluster.name });
  show(shell.terminal, options, { freeze, ...held, target }, [
    ...(held?.rollouts.length ? [heldText(held)] : []),
    addressed(`End it with \`sluice thaw ${freeze.policy}\`.`, {
      kubeconfig: options.kubeconfig,
      context: cluster.name,
    }),
    resultLine({ target }, 'frozen', `${scopeText(freeze)}, ${termsText(freeze)}`),
  ]);
  return EXIT.ok;
}

export async function thaw(shell: Shell, name: string | undefined, options: FreezeOptions): Promise<number> {
  const cluster = await clusterOf(shell, options);
  const thawing = await freezes.thawingOf(cluster, choiceOf(name, options));
  const { ended, remaining } = thawing;
  const others = remaining.map(stillText);
  if (!ended && others.length > 0)
    throw new Error(
      ['no freeze was ended; name the one to end, as in `sluice thaw POLICY`', ...others].join('\n'),
    );
  await thawedBy(shell, cluster, thawing, options);
  shell.terminal.note(others.map(warningOf));
  const target = targetText({ context: cluster.name });
  show(shell.terminal, options, { ended, remaining, target }, [
    ended
      ? resultLine({ target }, 'thawed', `policy ${ended.policy} no longer freezes ${scopeText(ended)}`)
      : resultLine({ target }, 'unchanged', 'there is no such freeze'),
  ]);
  return EXIT.ok;
}
