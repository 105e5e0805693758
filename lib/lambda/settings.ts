import { type EksAddress, eksAddressesOf } from '../cluster/eks/address.ts';
import { type Env, flagOf, listOf, matching, settingOf, wholeNumberOf } from './env.ts';
import { type Receivers, receiversOf } from './notify/receivers.ts';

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

/** Throws an error that names the variable at fault. */
export function settingsOf(env: Env): Settings {
  return {
    eks: eksAddressesOf(listOf(env, 'SLUICE_CLUSTERS'), listOf(env, 'SLUICE_CLUSTER_ROLES')),
    kubeconfig: settingOf(env, 'KUBECONFIG'),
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
    stack: settingOf(env, 'SLUICE_STACK'),
    verifyAlb: flagOf(env, 'SLUICE_VERIFY_ALB') ?? false,
    receivers: receiversOf(env, listOf(env, 'SLUICE_SLACK_CHANNELS')),
  };
}
