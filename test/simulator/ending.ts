/** Once every trouble is lifted and every pause promoted: what the cluster must look like. */
import { KINDS } from '../../lib/core/kube/kube.ts';
import { HASH, hashOf, pairOf, STANDBY } from '../support/laws/objects.ts';
import { colourOf } from '../support/shop.ts';
import { NAMESPACE, type Simulation } from './simulation.ts';

const deploymentOf = (sim: Simulation) =>
  sim.embedded.list({ apiVersion: 'apps/v1', kind: 'Deployment' }, NAMESPACE)[0];

const selectedBy = (sim: Simulation) =>
  [...sim.laws.network.routing.selectors.values()].map(({ labels }) => labels[HASH]);

export function* endingBreaches(sim: Simulation, view) {
  const { spec, status, metadata } = sim.rollout;
  const { blueGreen, canary } = spec.strategy;
  const stable = sim.replicaSets.find((set) => hashOf(set) === status.stableRS);
  if (view.waitingFor.length > 0)
    yield `it still waits: ${view.waitingFor.map(({ message }) => message).join('; ')}`;
  if (!stable) return yield `it ends with no stable ReplicaSet: ${status.message}`;
  if (
    !status.abort &&
    (status.phase !== 'Healthy' || colourOf(stable) !== colourOf(deploymentOf(sim) ?? sim.rollout))
  )
    yield `it ends ${status.phase} on ${colourOf(stable)}: ${status.message}`;
  if (stable.spec.replicas !== spec.replicas)
    yield `stable ends with ${stable.spec.replicas} of ${spec.replicas} pods`;

  const others = sim.replicaSets.filter((set) => set !== stable && set.spec.replicas > 0);
  const keeps = status.abort === true && (blueGreen ?? canary).abortScaleDownDelaySeconds === 0;
  if (others.length > Number(STANDBY in metadata.annotations) + Number(keeps))
    yield `${others.map(colourOf)} keep their pods for good`;
  const kept = keeps && others.find((set) => hashOf(set) === status.currentPodHash);
  if (
    kept &&
    (blueGreen?.previewService || canary?.trafficRouting) &&
    !selectedBy(sim).includes(hashOf(kept))
  )
    yield `law 4: kept ${colourOf(kept)} ends behind no Service`;
  for (const [id, selector] of sim.laws.network.routing.selectors)
    if (pairOf(selector)) yield `${id} ends on two revisions`;
  for (const pod of sim.balancer?.controller.stranded ?? [])
    if (hashOf(pod) === status.stableRS) yield 'a pod of stable ends stranded at its readiness gate';
  const share = view.revisions.find(({ hash }) => hash === status.stableRS).traffic;
  if (spec.replicas > 0 && share !== 100) yield `stable ends with ${share}% of the traffic`;
}

export function* deletionBreaches(sim: Simulation) {
  if (sim.rollout) yield 'a deleted Rollout is never let go';
  else if (
    sim.embedded
      .list(KINDS.service, NAMESPACE)
      .some(({ spec: { selector: labels = {} } }) => labels[HASH] || pairOf({ labels }))
  )
    yield 'a Service is left on the pods of a deleted Rollout';
}
