/** Everyone but Sluice: the Rollout's owner, the kubectl plugin, an autoscaler, failing nodes and GitOps. */

import { STATE } from '../../lib/core/kube/keys.ts';
import { KINDS, refOf } from '../../lib/core/kube/kube.ts';
import { serves } from '../../lib/local/traffic/network.ts';
import { isRoute, routingOf } from '../../lib/local/traffic/routing.ts';
import { borrowing, deployment } from '../dropin/deployment.ts';
import { paint, rollout } from '../support/builders.ts';
import { hashOf, numberOf, STALL_MS } from '../support/laws/objects.ts';
import { successRate } from '../support/measurements.ts';
import { type Action, COLOURS, type History } from './history.ts';
import { Operator } from './operator.ts';
import { NAMESPACE, ROLLOUT, type Simulation, stateOf } from './simulation.ts';
import type { Shape } from './specs.ts';

const STANDBY = 'sluice/standby-replicas';
const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web' };
const REVERTED_KINDS = ['VirtualService', 'HTTPRoute', 'TraefikService', 'DestinationRule', 'Service'];

export class Actors {
  readonly #sim: Simulation;
  /** All that stands beside the Rollout, as it is in Git. */
  readonly #git = [];
  readonly #commands = [];
  readonly #operator: Operator;
  #lastCommand;
  #keys = 0;

  constructor(sim: Simulation) {
    this.#sim = sim;
    this.#operator = new Operator(sim);
  }

  deploy({
    shape,
    replicas,
    terms,
    workloadRef,
    guarding,
  }: Pick<History, 'shape' | 'replicas' | 'terms' | 'workloadRef' | 'guarding'>) {
    this.#operator.alarm({ state: 'OK' });
    const manifest = rollout('canary', {
      replicas,
      annotations: { ...shape.annotations, ...guarding?.annotations },
      spec: { ...terms, strategy: shape.strategy },
    });
    // An experiment's Service takes its port from here.
    manifest.spec.template.spec.containers[0].ports = [{ containerPort: 8080 }];
    const metrics = [{ ...successRate.spec.metrics[0], interval: '5s', count: 2 }];
    this.#create([{ ...successRate, spec: { metrics } }, ...shape.objects]);
    const lender = workloadRef && {
      ...deployment(),
      spec: { replicas, selector: manifest.spec.selector, template: manifest.spec.template },
    };
    for (const object of lender ? [lender, ...borrowing([manifest], workloadRef)] : [manifest])
      this.#sim.embedded.put(
        { ...object, metadata: { ...object.metadata, namespace: NAMESPACE } },
        'kubectl',
      );
  }

  act({ verb, ...details }: Pick<Action, 'verb'> & Record<string, unknown>) {
    const { next: _, seed: __, ...shown } = details;
    this.#sim.note(
      `> ${verb} ${JSON.stringify(shown, (key, value) => (key === 'objects' ? undefined : value))}`,
    );
    return (verb in this ? this : this.#operator)[verb](details);
  }

  #create(objects) {
    for (const manifest of objects) {
      const object = { ...manifest, metadata: { ...manifest.metadata, namespace: NAMESPACE } };
      if (this.#sim.embedded.get(refOf(object))) continue;
      this.#sim.embedded.put(object, 'kubectl');
      if (!this.#git.some((one) => one.kind === object.kind && one.metadata.name === object.metadata.name))
        this.#git.push(object);
    }
  }

  #edit(change: (rollout) => void) {
    this.#sim.embedded.edit(ROLLOUT, change, 'kubectl');
  }

  #command(verb: string, body: object = {}) {
    this.#lastCommand = { ...body, verb, body, key: `key-${++this.#keys}`, at: this.#sim.clock.now() };
    this.#commands.push(this.#lastCommand);
    return this.#sim.command(this.#lastCommand);
  }

  #patchStatus(fields: object) {
    if (this.#sim.rollout.status) this.#edit(({ status }) => Object.assign(status, fields));
  }

  release({ colour }) {
    const { embedded, rollout } = this.#sim;
    embedded.edit(
      rollout.spec.workloadRef ? DEPLOYMENT : ROLLOUT,
      (object) => paint(object, colour),
      'kubectl',
    );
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
    const { status = {} } = this.#sim.rollout;
    const step = status.currentStepIndex;
    if (by === 'plugin') {
      if (how === 'full') return this.#patchStatus({ promoteFull: true });
      const skips = !status.pauseConditions && step !== undefined;
      return this.#patchStatus({ pauseConditions: undefined, ...(skips && { currentStepIndex: step + 1 }) });
    }
    const shown = this.#sim.replicaSets.find((set) => hashOf(set) === status.currentPodHash);
    const pin = how === 'pinned' && shown ? { revision: numberOf(shown), step } : {};
    return this.#command('promote', { ...pin, ...(how === 'full' && { full: true }) });
  }

  abort({ by }) {
    return by === 'plugin' ? this.#patchStatus({ abort: true }) : this.#command('abort');
  }

  retry({ by }) {
    return by === 'plugin' ? this.#patchStatus({ abort: false }) : this.#command('retry');
  }

  rollback() {
    return this.#command('rollback');
  }

  undo() {
    return this.#command('undo');
  }

  resume() {
    return this.#command('resume');
  }

  restart() {
    return this.#command('restart');
  }

  /** The last command again, with the same key. */
  resend() {
    if (this.#lastCommand) this.#sim.command(this.#lastCommand);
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

  goodMetrics() {
    this.#sim.prometheus.value = 0.99;
  }

  /** A ReplicaSet is named by its colour. With no name, the first of its kind. */
  #find(kind: string, name?: string) {
    if (kind === 'ReplicaSet') return this.#sim.replicaSet(name);
    const { apiVersion = 'argoproj.io/v1alpha1' } = this.#git.find((one) => one.kind === kind) ?? {};
    const objects = this.#sim.embedded.list({ apiVersion, kind }, NAMESPACE);
    return objects.find(({ metadata }) => !name || metadata.name === name);
  }

  refuse(rule) {
    this.#sim.admission.refusals.push(rule);
  }

  webhook(rule) {
    this.#sim.admission.webhooks.push(rule);
  }

  /** Holds back a write that would move a route or change a size, once so many have gone by. */
  waylay({ what, after, seconds }) {
    const { wire, clock, embedded } = this.#sim;
    const moves = ({ method, body }) => {
      const sent = method === 'PUT' && JSON.parse(body);
      const stored = sent && isRoute(sent) && embedded.get(refOf(sent));
      const gistOf = (route) =>
        JSON.stringify(routingOf([route]), (_, one) => (one instanceof Map ? [...one] : one));
      return stored && (stored.kind === 'Ingress' || gistOf(stored) !== gistOf(sent));
    };
    const resizes = ({ body = '' }) => /"(add|replace)","path":"\/spec\/replicas"/.test(body);
    let left = after;
    wire.ambush = (request) => {
      if (!(what === 'route' ? moves : resizes)(request) || left-- > 0) return undefined;
      wire.ambush = undefined;
      this.#sim.note(`! waylaid: ${request.path.split('?')[0].split('/').slice(-2).join('/')}`);
      clock.after(seconds * 1000, () => wire.held.shift().land());
      return 'stall';
    };
  }

  relent() {
    this.#sim.admission.relent();
  }

  resize({ colour, size }) {
    const set = this.#find('ReplicaSet', colour);
    if (set)
      this.#sim.embedded.edit(refOf(set), ({ spec }) => Object.assign(spec, { replicas: size }), 'kubectl');
  }

  /** The Service then selects a label that no pod has. */
  relabel({ name }) {
    const service = this.#find('Service', name);
    if (service)
      this.#sim.embedded.edit(
        refOf(service),
        ({ spec }) => Object.assign(spec.selector, { tier: 'new' }),
        'kubectl',
      );
  }

  remove({ kind, name }) {
    const object = this.#find(kind, name);
    if (object) this.#sim.embedded.remove(refOf(object), 'kubectl');
  }

  deleteRollout() {
    this.#sim.embedded.remove(ROLLOUT, 'kubectl');
  }

  quota({ room }) {
    this.#sim.embedded.setPodQuota(NAMESPACE, this.#sim.embedded.list(KINDS.pod, NAMESPACE).length + room);
  }

  #setState(text: string | undefined) {
    const { laws, clock } = this.#sim;
    // The keys go with the state, so each command that is sent again, or is still on its way, is a new one.
    const at = clock.now();
    for (const command of this.#commands.filter(({ until }) => until >= at - STALL_MS))
      laws.hear(NAMESPACE, ROLLOUT.name, { ...command, at, until: at + 2 * STALL_MS });
    this.#lastCommand &&= { ...this.#lastCommand, sending: 0 };
    // A release that may have been aborted is taken to be (docs/state.md).
    laws.hear(NAMESPACE, ROLLOUT.name, { verb: 'abort', at, until: at + 2 * STALL_MS });
    laws.courseOf(NAMESPACE, ROLLOUT.name).stateLost = true;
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
    const routes = this.#git.filter(
      (one) => REVERTED_KINDS.includes(one.kind) && sim.embedded.get(refOf(one)),
    );
    const original = routes.find(differs) ?? sim.wire.random.pick(routes);
    if (!original) return;
    const revert = () =>
      sim.embedded.get(refOf(original)) &&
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
    this.relent();
    this.#operator.thaw();
    this.#operator.alarm({ state: 'OK' });
    this.#create(this.#git);
    for (const service of embedded.list(KINDS.service, NAMESPACE).filter(({ spec }) => spec.selector?.tier))
      embedded.edit(refOf(service), ({ spec }) => delete spec.selector.tier, 'kubectl');
    embedded.setPodQuota(NAMESPACE, undefined);
    for (const colour of COLOURS) embedded.kubelet.setStart(`shop/web:${colour}`, 1000);
    for (const pod of embedded.list(KINDS.pod, NAMESPACE)) {
      if (pod.status?.phase === 'Running' && !pod.metadata.deletionTimestamp)
        embedded.kubelet.setReady(refOf(pod), true);
    }
    if (rollout?.spec.paused) this.pause();
  }
}
