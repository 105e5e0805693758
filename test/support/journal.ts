import { DEADLINE, DRAIN_TO, HASH_LABEL, PAIR_LABEL } from '../../lib/core/kube/keys.ts';
import type { KubeObject } from '../../lib/core/kube/kube.ts';
import type { EntryPoint } from '../../lib/local/traffic/entry-points.ts';
import type { Routing } from '../../lib/local/traffic/routing.ts';
import { colourOf } from './shop.ts';

/** One line for each effect of a write, worked out from the objects alone. */

const lastPart = (id: string) => id.split('/').at(-1);

const legsText = ({ legs }: EntryPoint) =>
  legs.map(({ selector, share }) => `${lastPart(selector)} ${Math.round(share * 1000) / 10}`).join(', ');

/** A hash, two that share a label joined by `+`, or `all`. */
function targetText(labels = {}) {
  const pair = Object.keys(labels).find((key) => key.startsWith(PAIR_LABEL));
  return labels[HASH_LABEL] ?? pair?.slice(PAIR_LABEL.length).replace('-', '+') ?? 'all';
}

export function* routeLines(before: Routing, after: Routing) {
  for (const [id, { labels }] of after.selectors) {
    const [was, is] = [before.selectors.get(id)?.labels, labels].map(targetText);
    if (was !== is) yield `route ${lastPart(id)} ${was} -> ${is}`;
  }
  for (const [id, entryPoint] of after.entryPoints) {
    const was = before.entryPoints.get(id);
    if (id.startsWith('service/') || (was && legsText(was) === legsText(entryPoint))) continue;
    yield `${entryPoint.kind} ${lastPart(id)}: ${legsText(entryPoint)}`;
  }
  for (const [id, { kind }] of before.entryPoints)
    if (!after.entryPoints.has(id)) yield `${kind} ${lastPart(id)}: removed`;
}

export function* replicaSetLines(before: KubeObject | undefined, after: KubeObject | undefined, now: number) {
  const colour = colourOf(after ?? before);
  if (!before || !after) return yield `${after ? 'create' : 'delete'} ${colour}`;
  const [was, is] = [before, after].map(({ metadata }) => metadata.annotations ?? {});
  const shrinks = after.spec.replicas < before.spec.replicas;
  if (was[DEADLINE] && !is[DEADLINE] && !shrinks) yield `clear the deadline of ${colour}`;
  if (before.spec.replicas !== after.spec.replicas) {
    yield `scale ${colour} ${before.spec.replicas} -> ${after.spec.replicas}`;
  }
  if (is[DEADLINE] && (was[DEADLINE] !== is[DEADLINE] || was[DRAIN_TO] !== is[DRAIN_TO])) {
    yield `hold ${colour} until +${(Date.parse(is[DEADLINE]) - now) / 1000}s, then ${is[DRAIN_TO] ?? 0}`;
  }
}

export function statusLine(rollout?: KubeObject) {
  const { phase, message, currentStepIndex: step } = rollout?.status ?? {};
  return phase && `${phase}${step === undefined ? '' : ` at step ${step}`}${message ? `: ${message}` : ''}`;
}
