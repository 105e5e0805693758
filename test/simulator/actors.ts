/** Everyone but Sluice: the Rollout's owner, the kubectl plugin, an autoscaler, failing nodes and GitOps. */
import { STATE } from '../../lib/core/kube/keys.ts';
import { KINDS, refOf } from '../../lib/core/kube/kube.ts';
import { serves } from '../../lib/local/traffic/network.ts';
import { paint, rollout } from '../support/builders.ts';
import { successRate } from '../support/measurements.ts';
import { stateOf } from './commands.ts';
import { type Action, COLOURS, type History } from './history.ts';
import { NAMESPACE, ROLLOUT, type Simulation } from './simulation.ts';
import type { Shape } from './specs.ts';

const STANDBY = 'sluice/standby-replicas';
const REVERTED_KINDS = ['VirtualService', 'HTTPRoute', 'TraefikService', 'DestinationRule', 'Service'];

export class Actors {
  readonly #sim: Simulation;
  /** The routes as they are in Git. */
  readonly #git = [];
  #lastCommand?: [route: string, body: object, key: string];
  #keys = 0;

  constructor(sim: Simulation) {
    this.#sim = sim;
  }

  deploy({ shape, replicas, terms }: Pick<History, 'shape' | 'replicas' | 'terms'>) {
    const manifest = rollout('canary', {
      replicas,
      annotations: shape.annotations,
      spec: { ...terms, strategy: shape.strategy },
    });
    // An experiment's Service takes its port from here.
    manifest.spec.template.spec.containers[0].ports = [{ containerPort: 8080 }];
    const metrics = [{ ...successRate.spec.metrics[0], interval: '5s', count: 2 }];
    this.#create([{ ...successRate, spec: { metrics } }, ...shape.objects, manifest]);
  }

  act({ verb, ...details }: Pick<Action, 'verb'> & Record<string, unknown>) {
    const { next: _, seed: __, ...shown } = details;
    this.#sim.note(
      `> ${verb} ${JSON.stringify(shown, (key, value) => (key === 'objects' ? undefined : value))}`,
    );
    this[verb](details);
  }

  #create(objects) {
    for (const manifest of objects) {
      const object = { ...manifest, metadata: { ...manifest.metadata, namespace: NAMESPACE } };
      if (this.#sim.embedded.get(refOf(object))) continue;
      this.#sim.embedded.put(object, 'kubectl');
      if (REVERTED_KINDS.includes(object.kind)) this.#git.push(object);
    }
  }

  #edit(change: (rollout) => void) {
    this.#sim.embedded.edit(ROLLOUT, change, 'kubectl');
  }

  #command(route: string, body: object = {}) {
    this.#lastCommand = [route, body, `key-${++this.#keys}`];
    this.#sim.command(...this.#lastCommand);
  }

  /** Where status says that the release is, which is all that the plugin knows. */
  get #shown() {
    const condition = this.#sim.rollout.status?.conditions?.find(({ type }) => type === 'SluiceState');
    return condition && JSON.parse(condition.message);
  }

  #patchStatus(ticket, fields: object) {
    if (!this.#shown) return;
    this.#sim.judge.tickets.issue({ ...ticket, revision: this.#shown.revision });
    this.#edit(({ status }) => Object.assign(status, fields));
  }

  release({ colour }) {
    this.#edit((rollout) => paint(rollout, colour));
  }

  scale({ replicas }) {
    this.#edit(({ spec }) => Object.assign(spec, { replicas }));
  }

  pause() {
    this.#edit(({ spec }) => Object.assign(spec, { paused: !spec.paused }));
  }

  reshape({ shape }: { shape: Shape }) {
    this.#create(shape.objects);
    this.#edit(({ spec, metadata }) => {
      spec.strategy = shape.strategy;
      metadata.annotations = { ...metadata.annotations, [STANDBY]: undefined, ...shape.annotations };
    });
  }

  promote({ by, how }) {
    const { tickets } = this.#sim.judge;
    const { status = {} } = this.#sim.rollout;
    const step = status.currentStepIndex;
    if (by === 'plugin') {
      if (how === 'full') return this.#patchStatus({ verb: 'full' }, { promoteFull: true });
      const skips = !status.pauseConditions && step !== undefined;
      const fields = { pauseConditions: undefined, ...(skips && { currentStepIndex: step + 1 }) };
      return this.#patchStatus({ verb: 'promote', stage: step ?? this.#shown?.stage }, fields);
    }
    const pin = how === 'pinned' && this.#shown ? { revision: this.#shown.revision, step } : {};
    tickets.issue(
      how === 'full' ? { verb: 'full' } : { verb: 'promote', revision: pin.revision, stage: pin.step },
    );
    this.#command('/promote', { ...pin, ...(how === 'full' && { full: true }) });
  }

  abort({ by }) {
    if (by === 'plugin') return this.#patchStatus({ verb: 'abort' }, { abort: true });
    this.#sim.judge.tickets.issue({ verb: 'abort' });
    this.#command('/abort');
  }

  retry({ by }) {
    if (by === 'plugin') return this.#patchStatus({ verb: 'retry' }, { abort: false });
    this.#sim.judge.tickets.issue({ verb: 'retry' });
    this.#command('/retry');
  }

  /** The last command again, with the same key. */
  resend() {
    if (this.#lastCommand) this.#sim.command(...this.#lastCommand);
  }

  #servingPods(colour: string, count: number) {
    const set = this.#sim.replicaSet(colour);
    return set ? this.#sim.embedded.podsOf(set).filter(serves).slice(0, count).map(refOf) : [];
  }

  killPods({ colour, count }) {
    for (const pod of this.#servingPods(colour, count)) this.#sim.embedded.kubelet.kill(pod);
  }

  sicken({ colour, count }) {
    for (const pod of this.#servingPods(colour, count)) this.#sim.embedded.kubelet.setReady(pod, false);
  }

  neverStart({ colour }) {
    this.#sim.embedded.kubelet.setStart(`shop/web:${colour}`, 'never');
  }

  badMetrics() {
    this.#sim.prometheus.value = 0.5;
  }

  quota({ room }) {
    this.#sim.embedded.setPodQuota(NAMESPACE, this.#sim.embedded.list(KINDS.pod, NAMESPACE).length + room);
  }

  #setState(text: string | undefined) {
    this.#sim.judge.tickets.stateLost();
    this.#edit(({ metadata }) =>
      Object.assign(metadata, { annotations: { ...metadata.annotations, [STATE]: text } }),
    );
  }

  wipeState() {
    this.#setState(undefined);
  }

  restoreState() {
    const { states, wire, rollout } = this.#sim;
    if (stateOf(rollout) && states.length > 1) this.#setState(wire.random.pick(states.slice(0, -1)));
  }

  /** Puts one route back as it is in Git, and again each time that Sluice restores it. */
  revertRoutes({ rounds }) {
    const sim = this.#sim;
    const differs = (one) =>
      JSON.stringify(sim.embedded.get(refOf(one)).spec.http ?? null) !==
      JSON.stringify(one.spec.http ?? null);
    const original = this.#git.find(differs) ?? sim.wire.random.pick(this.#git);
    const revert = () =>
      sim.embedded.edit(
        refOf(original),
        (object) => Object.assign(object.spec, original.spec),
        'argocd-controller',
      );
    let left = rounds;
    sim.onOurWrite = ({ kind, metadata }) => {
      if (kind === original.kind && metadata.name === original.metadata.name && --left > 0)
        sim.clock.after(1500, revert);
    };
    revert();
  }

  expireWatch() {
    this.#sim.embedded.compact();
    this.#sim.embedded.endWatches();
  }

  /** Takes away every reason for a release not to finish. */
  heal() {
    const { embedded, prometheus, rollout } = this.#sim;
    prometheus.value = 0.99;
    embedded.setPodQuota(NAMESPACE, undefined);
    for (const colour of COLOURS) embedded.kubelet.setStart(`shop/web:${colour}`, 1000);
    for (const pod of embedded.list(KINDS.pod, NAMESPACE)) {
      if (pod.status?.phase === 'Running' && !pod.metadata.deletionTimestamp)
        embedded.kubelet.setReady(refOf(pod), true);
    }
    if (rollout.spec.paused) this.pause();
  }
}
