/** Releases that between them use every kind of object. In each, yellow has traffic and nothing moves by itself. */
import { albVerifier } from '../../lib/reconcile/alb/alb.ts';
import { routed } from '../core/routers/routed.ts';
import { borrowing, deployment } from '../dropin/deployment.ts';
import { policy } from '../gates/rig.ts';
import { secretArg } from '../support/analysis-rig.ts';
import { basicCanary, blueGreen, istioHosts, paint, steps } from '../support/builders.ts';
import { bySuccessRate } from '../support/measurements.ts';
import { ROUTER_NAMES } from '../support/router-fixtures.ts';
import type { WorldOptions } from '../support/world.ts';
import { inBackground, measured, watching } from './moves.ts';

interface Scene {
  manifests: object[];
  /** The kind that has the pod template, if the Rollout borrows it. */
  lender?: string;
  runner?: WorldOptions['runner'];
  /** Gives Sluice something more to write, just before the abort. */
  chore?(world): Promise<unknown>;
}

const GATED = { steps: steps(50, 'pause') };

function analysed(): Scene {
  const job = {
    spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'soak', image: 'soak' }] } } },
  };
  const rate = watching();
  const soak = { metrics: [{ name: 'soak', provider: { job } }] };
  const [metric] = rate.spec.metrics;
  const query = 'success_rate{token="{{args.token}}"}';
  const provider = { prometheus: { ...metric.provider.prometheus, query } };
  const templates = [...bySuccessRate.templates, { templateName: 'soak', clusterScope: true }];
  return {
    manifests: [
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys' }, stringData: { token: 'for-a-test' } },
      { ...rate, spec: { args: [secretArg('token')], metrics: [{ ...metric, provider }] } },
      { ...rate, kind: 'ClusterAnalysisTemplate', metadata: { name: 'soak' }, spec: soak },
      ...istioHosts({ ...GATED, analysis: { templates } }),
    ],
    chore: (world) => world.advance(15),
  };
}

function experimenting(): Scene {
  const templates = [{ name: 'trial', specRef: 'canary', weight: 20 }];
  const manifests = istioHosts({ steps: steps({ experiment: { templates } }) });
  manifests.at(-1).spec.template.spec.containers[0].ports = [{ containerPort: 80 }];
  return { manifests };
}

function lentByPodTemplate(): Scene {
  const { selector, template } = deployment().spec;
  const workloadRef = { apiVersion: 'v1', kind: 'PodTemplate', name: 'web' };
  const manifests = borrowing(istioHosts(GATED), undefined, (spec) =>
    Object.assign(spec, { selector, workloadRef }),
  );
  return {
    lender: 'PodTemplate',
    manifests: [{ apiVersion: 'v1', kind: 'PodTemplate', metadata: { name: 'web' }, template }, ...manifests],
  };
}

export const SCENES: Record<string, Scene> = {
  ...Object.fromEntries(ROUTER_NAMES.map((router) => [router, { manifests: routed(router, GATED) }])),
  'no router': { manifests: basicCanary(GATED) },
  'blue-green': {
    manifests: [watching({ count: 1000 }), ...blueGreen({ postPromotionAnalysis: inBackground.analysis })],
  },
  'verified balancer': {
    manifests: istioHosts(GATED),
    // With no TargetGroupBinding in the cluster, nothing leads to a balancer.
    runner: {
      verify: (cluster) => albVerifier(cluster, () => Promise.reject(new Error('there is no balancer'))),
    },
  },
  policy: {
    manifests: istioHosts(GATED),
    chore: (world) =>
      world.apply(policy({ approvals: { approvers: ['admin'] } })).then(() => world.advance(2)),
  },
  analyses: analysed(),
  experiment: experimenting(),
  restart: {
    manifests: istioHosts(GATED),
    chore: (world) => world.command('restart').then(() => world.advance(2)),
  },
  'pod metadata': {
    manifests: istioHosts(GATED),
    chore: (world) =>
      world.edit(({ spec }) =>
        Object.assign(spec.strategy.canary, { stableMetadata: { labels: { role: 'stable' } } }),
      ),
  },
  deployment: {
    lender: 'Deployment',
    manifests: [deployment(0), ...borrowing(istioHosts(GATED), 'progressively')],
    chore: (world) => world.edit(({ spec }) => Object.assign(spec, { replicas: 2 }), 'Deployment'),
  },
  'pod template': lentByPodTemplate(),
};

/** `before` is given the world ahead of the release. The sweep and the watch drive it, as they do in production. */
export async function underWay({ manifests, lender, runner }: Scene, before = (_world) => {}) {
  const { world } = await measured(manifests, { drive: 'watch', runner });
  // An experiment's Service is made before its pods, and before any route leads to it.
  world.tolerate.gaps = manifests === SCENES.experiment.manifests;
  before(world);
  await world.edit((manifest) => paint(manifest.spec ? manifest : { spec: manifest }, 'yellow'), lender);
  await world.until(() => world.traffic().yellow);
  await world.advance(12);
  return world;
}
