import { messageOf } from '../../lib/cluster/failures.ts';
import { pluralOf } from '../../lib/cluster/paths.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { waitFor } from '../support/processes.ts';
import { FUNCTIONS, type Stage } from '../support/real-stage.ts';
import type { RealWorld } from '../support/real-world.ts';
import { type Refusal, replyUnder, WORDS } from '../way-back/refusals.ts';
import type { Ground } from '../way-back/worst-hour.ts';
import { loopbackPrometheus } from './prometheus.ts';
import { DELAY_SECONDS } from './quick.ts';

const ADMISSION = 'admissionregistration.k8s.io/v1';

/** A ValidatingAdmissionPolicy that denies Sluice every update of one object. */
async function forbid({ plane }: Stage, world: RealWorld, { resource, name }: Refusal) {
  const metadata = { name: `${world.namespace}-${resource}` };
  const rule = {
    apiGroups: ['*'],
    apiVersions: ['*'],
    operations: ['UPDATE'],
    resources: [resource],
    resourceNames: [name],
  };
  await plane.cluster.create({
    apiVersion: ADMISSION,
    kind: 'ValidatingAdmissionPolicy',
    metadata,
    spec: {
      matchConstraints: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': world.namespace } },
        resourceRules: [rule],
      },
      validations: [
        { expression: `request.userInfo.username != '${FUNCTIONS}'`, message: WORDS, reason: 'Forbidden' },
      ],
    },
  });
  const binding = await plane.cluster.create({
    apiVersion: ADMISSION,
    kind: 'ValidatingAdmissionPolicyBinding',
    metadata,
    spec: { policyName: metadata.name, validationActions: ['Deny'] },
  });
  // The API server takes about a second to learn of a policy.
  const kind = ['ReplicaSet', 'Service', 'VirtualService'].find((one) => pluralOf(one) === resource);
  const [asSluice, ref] = [plane.clusterOf(FUNCTIONS), refOf(world.object(kind, name))];
  await waitFor('the policy to bind', () =>
    asSluice.patch(ref, {}, { dryRun: true }).then(
      () => false,
      (error) => messageOf(error).includes(WORDS),
    ),
  );
  return { lift: () => plane.cluster.delete(refOf(binding)) };
}

/** The stage, with delays of a few seconds. */
export const groundOn = (stage: Stage): Ground => ({
  awhileSeconds: DELAY_SECONDS,

  async given(manifests) {
    const metric = await loopbackPrometheus();
    const quickened = structuredClone(manifests);
    for (const { spec } of quickened) {
      const delays = { scaleDownDelaySeconds: DELAY_SECONDS, abortScaleDownDelaySeconds: DELAY_SECONDS };
      if (spec.strategy) Object.assign(spec.strategy.canary, delays);
      for (const one of spec.metrics ?? []) {
        one.interval = '2s';
        one.provider.prometheus.address = metric.address;
      }
    }
    return { world: await stage.given(quickened), metric };
  },

  async refuse(world: RealWorld, refusal) {
    world.tolerate.errors = true;
    if (refusal.access === 'writes' && refusal.status === 403) return forbid(stage, world, refusal);
    // Admission sees no read, and a policy cannot answer 500.
    world.intercept = (request) => replyUnder(refusal, request);
    return {
      async lift() {
        world.intercept = undefined;
      },
    };
  },
});
