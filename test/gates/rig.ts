import { APPROVAL, APPROVAL_LABEL, POLICY } from '../../lib/core/api/policy.ts';
import { templateDigestOf } from '../../lib/core/gates/approvers.ts';
import { STATE } from '../../lib/core/kube/keys.ts';
import { prometheus } from '../support/measurements.ts';
import { USER } from '../support/shop.ts';
import { World, type WorldOptions } from '../support/world.ts';

export const policy = (spec: object, name = 'production') => ({ ...POLICY, metadata: { name }, spec });

/** A hook that runs until the test ends its Job. */
export const migrate = {
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'AnalysisTemplate',
  metadata: { name: 'migrate' },
  spec: {
    args: [{ name: 'image' }],
    metrics: [
      {
        name: 'migrate',
        provider: {
          job: {
            spec: {
              template: {
                spec: { restartPolicy: 'Never', containers: [{ name: 'migrate', image: '{{args.image}}' }] },
              },
            },
          },
        },
      },
    ],
  },
};

/** A world with a CloudWatch and a Prometheus whose answers the test sets. */
export class Guarded extends World {
  /** The state of each alarm that exists. */
  alarms: Record<string, string>;
  metric;

  constructor(options: WorldOptions = {}) {
    const [states, metric] = [{ 'web-5xx': 'OK' }, prometheus()];
    const describe = async (names) => {
      this.laws.seeAlarms(states, this.clock.now());
      if (Object.values(states).includes('denied')) throw new Error('not authorized to describe alarms');
      return new Map(
        names
          .filter((name) => states[name])
          .map((name) => [name, { state: states[name], reason: '12 errors' }]),
      );
    };
    super({
      drive: 'sweep',
      ...options,
      runner: { metrics: metric.metrics, alarms: () => describe, ...options.runner },
    });
    [this.alarms, this.metric] = [states, metric];
  }

  static async serving(manifests: object[], options?: WorldOptions) {
    const world = new Guarded(options);
    await world.apply(manifests);
    await world.untilPhase('Healthy');
    await world.advance(60);
    world.begin();
    return world;
  }

  annotate(annotations: object) {
    return this.edit(({ metadata }) => {
      metadata.annotations = { ...metadata.annotations, ...annotations };
    });
  }

  /** As it is stored once the approver's name has been checked. */
  sign(approver: string, fields = {}) {
    const {
      metadata: { namespace, name, uid },
      spec,
    } = this.rollout;
    return this.apply({
      ...APPROVAL,
      metadata: { name: `approval-${this.all('ReleaseApproval').length}`, labels: { [APPROVAL_LABEL]: uid } },
      spec: {
        rollout: { namespace, name, uid },
        template: templateDigestOf(spec.template),
        revision: this.state.revision,
        approver,
        ...fields,
      },
    });
  }

  async endJobs(type: 'Complete' | 'Failed') {
    const status = { conditions: [{ type, status: 'True' }] };
    for (const {
      apiVersion,
      kind,
      metadata: { namespace, name },
    } of this.all('Job').filter((job) => !job.status?.conditions))
      await this.cluster.patch(
        { apiVersion, kind, namespace, name },
        { status },
        { ...USER, subresource: 'status' },
      );
    await this.settle();
  }

  get state() {
    return JSON.parse(this.rollout.metadata.annotations[STATE]);
  }

  /** Writes the state annotation, or with null wipes it. */
  async forge(fields: object | null) {
    const annotations = { [STATE]: fields && JSON.stringify({ ...this.state, ...fields }) };
    await this.cluster.patch(this.ref, { metadata: { annotations } }, USER);
    await this.settle();
  }

  /** The gates that the view says it waits for. */
  async closed() {
    return (await this.view()).waitingFor.flatMap(({ gate }) => gate ?? []);
  }
}
