/** What does not stop a hand-over, but needs a person's hand beside it. */

import type { Rollout } from '../api/rollout.ts';
import { INSTANCE_LABEL, LAST_APPLIED, STOP_DELAY_SECONDS } from '../kube/keys.ts';
import type { KubeObject } from '../kube/kube.ts';
import type { Revision } from '../model/revision.ts';
import { addedDelayOn } from '../model/template-hooks.ts';

export function labelCautions({ metadata }: KubeObject, instanceId: string | undefined): string[] {
  const applied = (metadata.managedFields ?? []).filter(({ operation }) => operation === 'Apply');
  const sources = [metadata.annotations?.[LAST_APPLIED] ?? '', JSON.stringify(applied)];
  if (!sources.some((source) => source.includes(INSTANCE_LABEL))) return [];
  const edit = instanceId ? `set it to "${instanceId}"` : 'remove it';
  return [`its manifest has the label ${INSTANCE_LABEL}; ${edit} there, or the next apply moves it back`];
}

/** With no instance ids, Argo has the Rollout from the moment it starts, before `release` can take the delay off. */
export function takeoverCautions(stable: Revision | undefined): string[] {
  if (!stable || !addedDelayOn(stable.replicaSet)) return [];
  return [
    `before Argo starts, set the annotation ${STOP_DELAY_SECONDS} to "0", or Argo takes the stop delay for a new template and starts a release`,
  ];
}

export function pluginCautions({ spec }: Rollout): string[] {
  return Object.keys(spec?.strategy?.canary?.trafficRouting?.plugins ?? {}).map(
    (name) => `Argo needs the plugin ${name} installed`,
  );
}
