import { type EksAddress, eksAddressesOf } from '../cluster/eks/address.ts';
import { type Receivers, receiversOf } from './notify/receivers.ts';

export type Env = Record<string, string | undefined>;

export interface Settings {
  /** If there are none, the kubeconfig's cluster is managed. */
  eks: EksAddress[];
  kubeconfig?: string;
  instanceId?: string;
  settleSeconds: number;
  watchSeconds: number;
  queueUrl?: string;
  eventBus?: string;
  /** Tells this deployment's CloudWatch metrics from another's. None are written without it. */
  stack?: string;
  verifyAlb: boolean;
  receivers: Receivers;
}

export const DEFAULT_SETTLE_SECONDS = 10;
/** Leaves time, within Lambda's 15 minutes, for the steps that are under way. */
const MAX_WATCH_SECONDS = 840;
const LABEL_VALUE = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

/** Deploy tools write an empty string for a setting that was left out. */
export function textOf(env: Env, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function listOf(env: Env, name: string): string[] {
  return (env[name] ?? '').split(/[\s,]+/).filter(Boolean);
}

export function matching(env: Env, name: string, pattern: RegExp, expected: string): string | undefined {
  const text = textOf(env, name);
  if (text === undefined || pattern.test(text)) return text;
  throw new Error(`${name}: "${text}" is not ${expected}`);
}

export function wholeNumberOf(env: Env, name: string, least: number, most: number): number | undefined {
  const expected = `a whole number from ${least} to ${most}`;
  const text = matching(env, name, /^\d+$/, expected);
  if (text === undefined) return undefined;
  if (Number(text) < least || Number(text) > most) throw new Error(`${name}: "${text}" is not ${expected}`);
  return Number(text);
}

export function flagOf(env: Env, name: string): boolean | undefined {
  const text = matching(env, name, /^(true|false|1|0)$/i, 'true or false');
  return text === undefined ? undefined : /^(true|1)$/i.test(text);
}

/** Throws an error that names the variable at fault. */
export function settingsOf(env: Env): Settings {
  return {
    eks: eksAddressesOf(listOf(env, 'SLUICE_CLUSTERS'), listOf(env, 'SLUICE_CLUSTER_ROLES')),
    kubeconfig: textOf(env, 'KUBECONFIG'),
    instanceId: matching(env, 'SLUICE_INSTANCE_ID', LABEL_VALUE, 'a valid label value'),
    settleSeconds: wholeNumberOf(env, 'SLUICE_SETTLE_SECONDS', 0, 3600) ?? DEFAULT_SETTLE_SECONDS,
    watchSeconds: wholeNumberOf(env, 'SLUICE_WATCH_SECONDS', 0, MAX_WATCH_SECONDS) ?? 0,
    queueUrl: matching(
      env,
      'SLUICE_QUEUE_URL',
      /^https?:\/\/\S+(?<!\.fifo)$/,
      'the URL of a standard SQS queue',
    ),
    eventBus: matching(env, 'SLUICE_EVENT_BUS', /^[\w./:-]+$/, "an event bus's name or ARN"),
    stack: textOf(env, 'SLUICE_STACK'),
    verifyAlb: flagOf(env, 'SLUICE_VERIFY_ALB') ?? false,
    receivers: receiversOf(env, listOf(env, 'SLUICE_SLACK_CHANNELS')),
  };
}
