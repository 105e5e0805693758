/** Laws 1 and 2 for a selector of two revisions, which holds its pods only by a label that Sluice writes on each. */
import { serves } from '../../../lib/local/traffic/network.ts';
import { type Routing, selects } from '../../../lib/local/traffic/routing.ts';
import { hashOf, pairOf } from './objects.ts';
import type { Release } from './release.ts';

const takes = (selector, { metadata }) => selects(selector, metadata.namespace, metadata.labels);

/** Law 1: "Count the pods". After a write that changed the routes from `before`. */
export function* overlapBreaches({ facts: { network, plannedAt, now } }: Release, before: Routing) {
  for (const [id, selector] of network.routing.selectors) {
    const [pair, was] = [pairOf(selector), before.selectors.get(id)];
    if (!pair || !was) continue;
    // Law 5: "Any invocation may [...] stall", so it may not have seen a pod that was made as it read.
    const isNew = (pod) => Date.parse(pod.metadata.creationTimestamp) + 1000 > Math.min(plannedAt, now);
    const dropped = network
      .podsBehind(was)
      .find((pod) => pair.includes(hashOf(pod)) && !isNew(pod) && !takes(selector, pod));
    if (dropped) yield `law 1: ${id} drops a pod of ${hashOf(dropped)}, which it means to keep`;
  }
}

/** Law 2: "A revision that lost traffic keeps its pods". One that has it loses none to a change of labels. */
export function* relabellingBreaches({ facts: { network } }: Release, before, after) {
  if (!serves(after)) return;
  for (const [id, selector] of network.routing.selectors) {
    if (pairOf(selector) && takes(selector, before) && !takes(selector, after))
      yield `law 2: a pod of ${hashOf(after)} loses the label by which ${id} selects it`;
  }
}
