/** Reads Argo's subscription annotations, for the service named `slack`. */
import * as z from 'zod';
import type { Labels } from '../../core/kube/kube.ts';
import type { Announcement } from '../../reconcile/context.ts';
import { milestoneOf } from './milestones.ts';

export interface Subscription {
  /** None stands for every milestone. */
  triggers: readonly string[];
  channels: readonly string[];
}

const KEY = /^notifications\.argoproj\.io\/subscribe\.(?:([^.]+)\.)?slack$/;
const LIST_KEY = 'notifications.argoproj.io/subscriptions';
const MAX_LIST_LENGTH = 10_000;

const destination = z.object({ service: z.string(), recipients: z.array(z.string()).nullish() });
const list = z.array(
  z.object({ trigger: z.array(z.string()).nullish(), destinations: z.array(destination).nullish() }),
);

/** As Argo names it: `RolloutStepCompleted` is `on-rollout-step-completed`. */
const triggerOf = (reason: string): string => `on${reason.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

export function wants({ triggers }: Subscription, announcement: Announcement): boolean {
  if (triggers.length === 0) return milestoneOf(announcement) !== undefined;
  return triggers.includes(triggerOf(announcement.reason));
}

/** Those written one trigger to an annotation. */
export function keyedIn(annotations: Labels): Subscription[] {
  return Object.entries(annotations).flatMap(([key, value]) => {
    const match = KEY.exec(key);
    return match ? { triggers: match[1] ? [match[1]] : [], channels: value.split(';') } : [];
  });
}

/** Those written as one list in YAML. Throws if it is not such a list. */
export async function listedIn(annotations: Labels): Promise<Subscription[]> {
  const text = annotations[LIST_KEY];
  if (!text) return [];
  if (text.length > MAX_LIST_LENGTH)
    throw new Error(`${LIST_KEY} is longer than ${MAX_LIST_LENGTH} characters`);
  const { parse } = await import('yaml');
  let entries: z.infer<typeof list>;
  try {
    entries = list.parse(parse(text, { logLevel: 'error' }));
  } catch {
    // The parser's own message would quote the annotation.
    throw new Error(`${LIST_KEY} is not a YAML list of triggers and destinations`);
  }
  return entries.map(({ trigger, destinations }) => ({
    triggers: trigger ?? [],
    channels:
      destinations?.flatMap(({ service, recipients }) => (service === 'slack' && recipients) || []) ?? [],
  }));
}
