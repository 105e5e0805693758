/** What a write to a route is called, in the words of Argo's Events. */
import type { Rollout } from '../api/rollout.ts';
import { HASH_LABEL } from '../kube/keys.ts';
import type { KubeObject, Labels } from '../kube/kube.ts';
import { listOf } from '../kube/metadata.ts';
import type { ReleaseEvent } from '../kube/write.ts';
import {
  type RouteId,
  type RouteValue,
  sameValue,
  selectedBy,
  serviceOf,
  targetOf,
  weightsOf,
} from '../model/route.ts';
import type { Held } from '../model/state.ts';
import type { MatchRule } from '../routers/router.ts';

/** A route is written, with a new value or the one that it has. */
export interface RouteChange {
  held: Held;
  to: RouteValue;
  canaryLeg?: RouteId;
  rule?: MatchRule;
}

type Words = [reason: string, message: string] | undefined;

const weightOf = ({ held, canaryLeg = '' }: RouteChange, value: RouteValue): number =>
  Math.round((weightsOf(value)[canaryLeg] ?? 0) * (held.place.total ?? 100));

function selectorWords({ held, to }: RouteChange, body: KubeObject, rollout: Rollout): Words {
  const service = serviceOf(held.place.id);
  if (service) {
    const [was, is] = [held.value, to].map((value) =>
      targetOf(value) === 'all' ? '' : selectedBy(value).join(' and '),
    );
    return ['SwitchService', `Switched selector for service '${service}' from '${was}' to '${is}'`];
  }
  const named = rollout.spec.strategy?.canary?.trafficRouting?.istio?.destinationRule;
  const subsets = listOf((body.spec as { subsets?: { name: string; labels?: Labels }[] }).subsets);
  const hashes = (
    named ? [named.canarySubsetName, named.stableSubsetName] : subsets.map(({ name }) => name)
  ).map((name) => `${name}: ${subsets.find((subset) => subset.name === name)?.labels?.[HASH_LABEL] ?? ''}`);
  return [
    'UpdatedDestinationRule',
    `DestinationRule ${body.metadata.name} subset updated (${hashes.join(', ')})`,
  ];
}

function matchWords(
  { held: { place }, to, rule }: RouteChange,
  { kind, metadata: { name } }: KubeObject,
): Words {
  const what = `${rule?.setMirrorRoute ? 'mirrorRoute' : 'headerRoute'} '${place.route}'`;
  const present = targetOf(to) !== undefined;
  if (kind === 'VirtualService')
    return ['Updated VirtualService', `VirtualService \`${name}\` ${present ? 'set' : 'removed'} ${what}`];
  if (kind !== 'Ingress') return undefined;
  return ['PatchingALBIngress', `Updating Ingress \`${name}\` ${present ? 'to' : 'removing'} ${what}`];
}

function wordsOf(change: RouteChange, body: KubeObject, rollout: Rollout): Words {
  const { held, to } = change;
  if (to.kind === 'split') {
    const [was, is] = [held.value, to].map((value) => weightOf(change, value));
    return was === is ? undefined : ['TrafficWeightUpdated', `Traffic weight updated from ${was} to ${is}`];
  }
  if (sameValue(held.value, to)) return undefined;
  return to.kind === 'selector' ? selectorWords(change, body, rollout) : matchWords(change, body);
}

/** Each once, however many of the object's routes say the same. */
export function routeEvents(
  changes: readonly RouteChange[],
  body: KubeObject,
  rollout: Rollout,
): ReleaseEvent[] {
  const words = changes.map((change) => wordsOf(change, body, rollout)).filter((one) => one !== undefined);
  return [...new Map(words.map(([reason, message]) => [message, { reason, message }])).values()];
}
