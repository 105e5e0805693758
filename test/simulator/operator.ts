/** Those outside the team: the operator who writes policies, the approvers, and CloudWatch. */
import { APPROVAL, APPROVAL_LABEL, POLICY } from '../../lib/core/api/policy.ts';
import { templateDigestOf } from '../../lib/core/gates/approvers.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { ALARM } from './guarding.ts';
import { NAMESPACE, type Simulation, stateOf } from './simulation.ts';

/** Half an hour off the whole hours, with no daylight saving. */
const timeZone = 'Asia/Kolkata';

export class Operator {
  readonly #sim: Simulation;
  #approvals = 0;

  constructor(sim: Simulation) {
    this.#sim = sim;
  }

  #write(name: string, spec: object) {
    const { embedded } = this.#sim;
    const policy = { ...POLICY, metadata: { name }, spec: { match: { namespaces: [NAMESPACE] }, ...spec } };
    if (embedded.get(refOf(policy)))
      embedded.edit(refOf(policy), (old) => Object.assign(old, { spec: policy.spec }), 'kubectl');
    else embedded.put(policy, 'kubectl');
  }

  freeze({ seconds }) {
    const until = seconds && new Date(this.#sim.clock.now() + seconds * 1000).toISOString();
    this.#write('freeze', { freeze: { reason: 'an incident', ...(until && { until }) } });
  }

  /** In minutes from now. */
  window({ opensIn, lasts }) {
    const [from, to] = [opensIn, opensIn + lasts].map((minutes) =>
      new Date(this.#sim.clock.now() + minutes * 60_000)
        .toLocaleTimeString('en-GB', { timeZone })
        .slice(0, 5),
    );
    this.#write('hours', { windows: [{ from, to, timeZone }] });
  }

  askApproval({ count }) {
    this.#write('review', { approvals: { count, approvers: ['admin', 'second'] } });
  }

  approve({ approver, override, skipWaves }) {
    const { embedded, rollout } = this.#sim;
    const { namespace, name, uid } = rollout.metadata;
    const [lender] = embedded.list({ apiVersion: 'apps/v1', kind: 'Deployment' }, NAMESPACE);
    const spec = {
      rollout: { namespace, name, uid },
      template: templateDigestOf((lender ?? rollout).spec.template),
      revision: stateOf(rollout)?.revision ?? 1,
      approver,
      ...(override && { override, skipWaves, reason: 'a hotfix' }),
    };
    const metadata = { name: `approval-${++this.#approvals}`, labels: { [APPROVAL_LABEL]: uid } };
    embedded.put({ ...APPROVAL, metadata, spec }, 'kubectl');
  }

  /** Removes every policy. */
  thaw() {
    const { embedded } = this.#sim;
    for (const policy of embedded.list(POLICY)) embedded.remove(refOf(policy), 'kubectl');
  }

  alarm({ state }) {
    const { laws, clock, wire } = this.#sim;
    this.#sim.alarm = state;
    wire.meddlings++;
    laws.seeAlarms({ [ALARM]: state }, clock.now());
  }
}
