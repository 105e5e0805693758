/** The AWS Load Balancer Controller in one namespace, after its source. It shares no logic with lib/. */
import type { EmbeddedCluster } from '../../../lib/local/embedded/cluster.ts';
import type { VirtualClock } from '../../../lib/local/virtual-clock.ts';
import type { ElbModel, Group } from './elb.ts';
import { albStackOf, isAlb, nlbStackOf, type Stack } from './stacks.ts';

export const ACTOR = 'aws-load-balancer-controller';
export const NAMESPACE = 'shop';
export const BINDING = { apiVersion: 'elbv2.k8s.aws/v1beta1', kind: 'TargetGroupBinding' };
const INGRESS = { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' };
const SERVICE = { apiVersion: 'v1', kind: 'Service' };
const POD = { apiVersion: 'v1', kind: 'Pod' };

/** How often it asks ELB about a target whose pod waits for its gate. */
const REQUEUE_MS = 15_000;

export interface Options {
  /** The namespace has the label that asks for readiness gates. */
  gates?: boolean;
  /** Seconds from a change to an Ingress until the listener has it. */
  rules?: number;
  /** Seconds from a change to a Service or a pod until targets are registered and deregistered. */
  targets?: number;
}

const conditionOf = (pod, type: string) => pod.status?.conditions?.find((one) => one.type === type);
const gateOf = (binding) => `target-health.elbv2.k8s.aws/${binding.metadata.name}`;
export const gatesOf = (pod): string[] => (pod.spec.readinessGates ?? []).map((gate) => gate.conditionType);

/** A pod need not be Ready to be a target, or none with a gate ever would be. */
export const isUp = (pod) =>
  !pod.metadata.deletionTimestamp &&
  (conditionOf(pod, 'ContainersReady') ?? conditionOf(pod, 'Ready'))?.status === 'True';

export function selects(service, { metadata: { labels = {} } }) {
  const wanted = Object.entries(service?.spec.selector ?? {});
  return wanted.length > 0 && wanted.every(([key, value]) => labels[key] === value);
}

export class Controller {
  /** Called before and after each pass. */
  onPass = () => {};
  readonly #embedded: EmbeddedCluster;
  readonly #clock: VirtualClock;
  readonly #elb: ElbModel;
  readonly #options: Options;
  readonly #stacks = new Map<string, Stack>();
  readonly #due = new Set<string>();

  constructor(embedded: EmbeddedCluster, clock: VirtualClock, elb: ElbModel, options: Options) {
    this.#embedded = embedded;
    this.#clock = clock;
    this.#elb = elb;
    this.#options = options;
    if (options.gates) embedded.setPodWebhook((pod) => this.#withGates(pod));
    embedded.onWrite(({ before, after }) => {
      const { kind } = after ?? before;
      if (kind === 'Ingress' || kind === 'Service')
        this.#soon('rules', (options.rules ?? 0) * 1000, () => this.#syncStacks());
      if (kind === 'Service' || kind === 'Pod' || kind === BINDING.kind)
        this.#soon('targets', (options.targets ?? 0) * 1000, () => this.#syncTargets());
    });
  }

  /** Those whose targets are pods. The others follow nodes, and never notice a selector. */
  get bindings() {
    return this.#embedded.list(BINDING, NAMESPACE).filter(({ spec }) => spec.targetType === 'ip');
  }

  service(name: string) {
    return this.#embedded.get({ ...SERVICE, namespace: NAMESPACE, name });
  }

  /** The pods that wait for a gate which nothing will pass, because its Service does not select them. */
  get stranded() {
    const waits = (pod, binding) =>
      gatesOf(pod).includes(gateOf(binding)) &&
      conditionOf(pod, gateOf(binding))?.status !== 'True' &&
      !selects(this.service(binding.spec.serviceRef.name), pod);
    const { bindings } = this;
    return this.#pods.filter(
      (pod) => !pod.metadata.deletionTimestamp && bindings.some((binding) => waits(pod, binding)),
    );
  }

  get #pods() {
    return this.#embedded.list(POD, NAMESPACE);
  }

  /** The webhook sees a pod only as it is created. */
  #withGates(pod) {
    const bound = this.bindings.filter(({ spec }) => selects(this.service(spec.serviceRef.name), pod));
    const readinessGates = bound.map((binding) => ({ conditionType: gateOf(binding) }));
    return bound.length > 0 ? { ...pod.spec, readinessGates } : pod.spec;
  }

  /** A pass reads what holds when it runs, so changes that come while it is due share it. */
  #soon(key: string, ms: number, pass: () => void) {
    if (this.#due.has(key)) return;
    this.#due.add(key);
    this.#clock.after(ms, () => {
      this.#due.delete(key);
      this.onPass();
      pass();
      this.onPass();
    });
  }

  #syncStacks() {
    const wanted = new Map<string, Stack>();
    for (const ingress of this.#embedded.list(INGRESS, NAMESPACE).filter(isAlb)) {
      const { name } = ingress.metadata;
      const stack = albStackOf(ingress, (service) => this.service(service)) ?? this.#stacks.get(name);
      if (stack) wanted.set(name, stack);
    }
    for (const service of this.#embedded.list(SERVICE, NAMESPACE)) {
      const stack = nlbStackOf(service);
      if (stack) wanted.set(`nlb-${service.metadata.name}`, stack);
    }
    const kept = new Set([...wanted.values()].flatMap(({ groups }) => groups.map(({ name }) => name)));
    for (const [balancer, { groups }] of this.#stacks) {
      for (const { name } of groups) if (!kept.has(name)) this.#unbind(name);
      this.#elb.listeners.delete(balancer);
    }
    this.#stacks.clear();
    for (const [balancer, stack] of wanted) {
      this.#stacks.set(balancer, stack);
      for (const group of stack.groups) this.#bind(this.#elb.putGroup(group), group.serviceRef, stack.labels);
      this.#elb.listeners.set(balancer, stack.rules);
    }
  }

  #bind({ name, arn, targetType }: Group, serviceRef: object, labels: Record<string, string>) {
    if (this.#embedded.get({ ...BINDING, namespace: NAMESPACE, name })) return;
    const spec = { targetGroupARN: arn, targetType, serviceRef };
    this.#embedded.put({ ...BINDING, metadata: { name, namespace: NAMESPACE, labels }, spec }, ACTOR);
  }

  #unbind(name: string) {
    const ref = { ...BINDING, namespace: NAMESPACE, name };
    const binding = this.#embedded.get(ref);
    if (!binding) return;
    this.#release(binding);
    this.#embedded.remove(ref, ACTOR);
    this.#elb.groups.delete(binding.spec.targetGroupARN);
  }

  /** Once a binding or its Service is gone, no pod waits for its gate. */
  #release(binding) {
    for (const pod of this.#pods) this.#setGate(pod, binding, true);
  }

  /** Old targets go in the same pass that registers new ones, and first. */
  #syncTargets() {
    const elb = this.#elb;
    // A listener that has no lag cannot be overtaken by a later change to a Service.
    if (!this.#options.rules && this.#due.has('rules')) this.#syncStacks();
    for (const binding of this.bindings) {
      const group = elb.groups.get(binding.spec.targetGroupARN);
      const service = this.service(binding.spec.serviceRef.name);
      if (!service) this.#release(binding);
      const pods = this.#pods.filter((pod) => isUp(pod) && selects(service, pod));
      const addresses = new Set(pods.map(({ status }) => status.podIP));
      for (const [address, target] of group.targets) if (!addresses.has(address)) elb.deregister(target);
      for (const pod of pods) {
        const known = group.targets.get(pod.status.podIP);
        if (!known || elb.stateOf(known) === 'draining') elb.register(group, pod.status.podIP, pod);
        if (this.#options.gates) this.#followHealth(pod, binding, group.targets.get(pod.status.podIP));
      }
    }
  }

  /** Only a pod that the Service selects is written to, so the gate of one that it has dropped stays as it was. */
  #followHealth(pod, binding, target) {
    const state = this.#elb.stateOf(target);
    if (!this.#setGate(pod, binding, state === 'healthy') || state !== 'initial') return;
    this.#soon('requeue', REQUEUE_MS, () => this.#syncTargets());
  }

  /** Returns whether the pod has this gate. */
  #setGate(pod, binding, passed: boolean) {
    const [type, status] = [gateOf(binding), passed ? 'True' : 'False'];
    if (!gatesOf(pod).includes(type)) return false;
    if (conditionOf(pod, type)?.status === status) return true;
    const condition = { type, status, lastTransitionTime: new Date(this.#clock.now()).toISOString() };
    const change = (copy) => {
      copy.status.conditions = [
        ...(copy.status.conditions ?? []).filter((one) => one.type !== type),
        condition,
      ];
    };
    this.#embedded.edit({ ...POD, namespace: NAMESPACE, name: pod.metadata.name }, change, ACTOR);
    return true;
  }
}
