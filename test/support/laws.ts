import type { ApiRequest, Transport } from '../../lib/cluster/transport.ts';
import { idOf, serviceId } from '../../lib/local/traffic/entry-points.ts';
import { type Change, Network, serves } from '../../lib/local/traffic/network.ts';
import { isRoute, type Routing } from '../../lib/local/traffic/routing.ts';
import { capacityBreaches } from './laws/capacity.ts';
import { Course, type Spec } from './laws/course.ts';
import { deadlineBreaches, evictionBreaches, resizeBreaches, trialBreaches } from './laws/drain.ts';
import { entryBreaches, exposureBreaches, growthBreaches, stakeOf } from './laws/exposure.ts';
import { creationBreaches, isThwarted, requestBreaches } from './laws/fencing.ts';
import type { Command } from './laws/gates.ts';
import { Guards } from './laws/guards.ts';
import { overlapBreaches, relabellingBreaches } from './laws/labels.ts';
import { Memory } from './laws/memory.ts';
import { DEADLINE, hashOf, noteOf, numberOf, ownerOf, sizeOf, versionOf } from './laws/objects.ts';
import { Pods } from './laws/pods.ts';
import { Release } from './laws/release.ts';
import { type Access, restBreaches } from './laws/rest.ts';
import type { Waves } from './laws/waves.ts';

export interface Written extends Change {
  /** The field manager. "They bind Sluice's own writes". */
  by: string;
  /** When the writer began to read. */
  plannedAt?: number;
}

interface Tracked {
  rollout;
  course: Course;
  memory: Memory;
}

const textOf = ({ entryPoints, selectors }: Routing) => JSON.stringify([...entryPoints, ...selectors]);

/**
 * Judges Sluice by the laws in docs/architecture.md, as an outsider: it shares no logic with lib/core, and reads neither
 * Sluice's state nor its stamps. Give it every write to the cluster in order, and tell it of every command.
 */
export class Laws {
  /** Each starts with the law's number. */
  readonly breaches: string[] = [];
  /** How many of Sluice's writes were judged. */
  judged = 0;
  readonly network = new Network();
  readonly #objects = new Map<string, Change['object']>();
  readonly #rollouts = new Map<string, Tracked>();
  readonly #replicaSets = new Map<string, Change['object']>();
  readonly #pods = new Pods();
  readonly #guards = new Guards();
  /** By ReplicaSet: when its deadline was planned. */
  readonly #drainingSince = new Map<string, number>();
  /** When another writer last moved a route, or resized or deleted a ReplicaSet. */
  #upsetAt = -Infinity;
  /** The ReplicaSets, by name, whose last write was refused; and '' if their list was. */
  readonly #refused = new Set<string>();
  /** The Services, by id, whose last read was refused. */
  readonly #unread = new Set<string>();
  #seenAt = -Infinity;
  #routes = '';
  #cluster?: string;
  #hearsCommands: boolean;
  readonly #settleSeconds: number;

  constructor({ settleSeconds = 10, hearsCommands = false } = {}) {
    this.#settleSeconds = settleSeconds;
    this.#hearsCommands = hearsCommands;
  }

  /** A command for the API is on its way. Set its `until` once it can no longer take effect; hear it again if resent. */
  hear(namespace: string, name: string, command: Command & { revision?: number }) {
    const tracked = this.#rollouts.get(`rollout/${namespace}/${name}`);
    const named = tracked && this.#setsOf(tracked).find((set) => numberOf(set) === command.revision);
    if (named) command.version = versionOf(named.spec.template);
    tracked?.course.hear(command);
  }

  /** The state of each CloudWatch alarm, from now on. Until it is told, it takes no alarm to be closed. */
  seeAlarms(states: Record<string, string>, at: number) {
    this.#guards.seeAlarms(states, at);
    if (Object.values(states).includes('ALARM'))
      for (const { course } of this.#rollouts.values()) course.alarmed = true;
  }

  /** What an alarm would end if it fired now. */
  stakeOf(namespace: string, name: string, at: number) {
    const tracked = this.#rollouts.get(`rollout/${namespace}/${name}`);
    return stakeOf(this.#releaseOf(tracked, tracked.course.specs.at(-1), { at }));
  }

  /** This cluster is one of a fleet, whose waves are judged too. */
  join(cluster: string, waves: Waves) {
    this.#cluster = cluster;
    this.#guards.waves = waves;
  }

  courseOf(namespace: string, name: string) {
    return this.#rollouts.get(`rollout/${namespace}/${name}`)?.course;
  }

  /** Commands are sent that it will not hear of. */
  deafen() {
    this.#hearsCommands = false;
    for (const { course } of this.#rollouts.values()) course.known = false;
  }

  /** The same transport, with each request that goes through it checked to be conditional. */
  guard(transport: Transport): Transport {
    return {
      lines: (request) => transport.lines(request),
      send: async (request: ApiRequest) => {
        this.breaches.push(...requestBreaches(request));
        const reply = await transport.send(request);
        const [about, name = ''] = /\/replicasets(?:\/([^/?]+))?/.exec(request.path) ?? [];
        if (about && isThwarted(request, reply)) this.#refused.add(name);
        // A policy "that cannot be read holds its gate", which changes what is wanted.
        if (reply.status >= 400 && request.path.includes('/releasepolicies')) this.#disturb(this.#seenAt);
        const [, namespace, service] = /namespaces\/([^/]+)\/services\/([^/?]+)/.exec(request.path) ?? [];
        if (service && request.method === 'GET')
          this.#unread[reply.status < 400 || reply.status === 404 ? 'delete' : 'add'](
            serviceId(namespace, service),
          );
        return reply;
      },
    };
  }

  /** What Sluice has left undone. These are breaches if it has had time to do all that it can. */
  shortfall(at: number, access: Access) {
    return [...this.#rollouts.values()]
      .filter(({ course }) => !course.deleted)
      .flatMap((tracked) => [
        ...restBreaches(this.#releaseOf(tracked, tracked.course.specs.at(-1), { at }), access),
      ]);
  }

  see(change: Written) {
    const { type, object, at, by } = change;
    if (object.kind === 'Event') return;
    this.#seenAt = at;
    const [id, ours, routing] = [idOf(object), by === 'sluice', this.network.routing];
    const [before, after] = [this.#objects.get(id), type === 'DELETED' ? undefined : object];
    this.network.see(change);
    const routes = isRoute(object) ? textOf(this.network.routing) : this.#routes;
    const moved = routes !== this.#routes;
    this.#routes = routes;

    if (after) this.#objects.set(id, after);
    else this.#objects.delete(id);
    if (ours) {
      this.judged++;
      if (!before && after) this.#report(creationBreaches(object, routing, this.network.routing), at);
      for (const tracked of this.#rollouts.values()) {
        if (moved) this.#report(this.#routeBreaches(tracked, change, routing), at);
        else if (before) this.#report(this.#podBreaches(tracked, change, before, after), at);
        else if (ownerOf(object)?.uid === tracked.rollout.metadata.uid)
          this.#report(
            this.#underAnySpec(tracked, change, (one) => entryBreaches(one, object)),
            at,
          );
      }
    } else if (moved || (object.kind === 'ReplicaSet' && sizeOf(after) !== sizeOf(before))) {
      this.#upsetAt = at;
      this.#disturb(at);
    }
    this.#remember(change, before, after);
    if (this.#guards.waves && object.kind !== 'Pod') this.#tellFleet(at);
  }

  #tellFleet(at: number) {
    for (const tracked of this.#rollouts.values()) {
      const { course, rollout } = tracked;
      const { sole } = this.#releaseOf(tracked, course.specs.at(-1), { at });
      const place = `${this.#cluster}/${course.namespace}/${rollout.metadata.name}`;
      this.#guards.waves.see(place, course, sole && versionOf(sole.spec.template), at);
    }
  }

  #remember(change: Written, before, after) {
    const { object, at, by, plannedAt = at } = change;
    const owner = [...this.#rollouts.values()].find(
      ({ rollout }) => rollout.metadata.uid === ownerOf(object)?.uid,
    );
    if (object.kind === 'Pod') {
      this.#pods.see(change);
      if (by === 'kubelet' && before && serves(before) && !(after && serves(after))) this.#disturb(at);
    } else if (object.kind === 'ReplicaSet') {
      owner?.course.versions.set(hashOf(object), versionOf(object.spec.template));
      this.#pods.seeReplicaSet(object, at);
      const took = sizeOf(after) !== sizeOf(before) || noteOf(after, DEADLINE) !== noteOf(before, DEADLINE);
      if (by === 'sluice' && took) for (const name of ['', object.metadata.name]) this.#refused.delete(name);
      const deadline = noteOf(after, DEADLINE);
      if (deadline !== noteOf(before, DEADLINE))
        this.#drainingSince.set(idOf(object), deadline ? plannedAt : Infinity);
      if (after) this.#replicaSets.set(idOf(object), after);
      else this.#replicaSets.delete(idOf(object));
    } else if (object.kind === 'Rollout') this.#seeRollout(change, before, after);
    else if (object.kind === 'AnalysisRun' || object.kind === 'Experiment')
      owner?.course.seeRun(object, at, !after);
    else if (!isRoute(object)) {
      if (object.kind === 'ReleasePolicy') this.#guards.seePolicy(object.metadata.name, after, at);
      if (object.kind === 'ReleaseApproval' && !before) {
        const { namespace, name } = object.spec.rollout;
        this.#guards.seeApproval(object, this.courseOf(namespace, name)?.specs.at(-1).version);
      }
      for (const tracked of this.#rollouts.values()) this.#seeSpec(tracked, at);
      if (by !== 'sluice') this.#disturb(at);
    }
  }

  #disturb(at: number) {
    for (const { memory } of this.#rollouts.values()) memory.disturbedAt = at;
  }

  #seeSpec({ rollout, course, memory }: Tracked, at: number) {
    const { kind, name } = rollout.spec?.workloadRef ?? {};
    const workload = this.#objects.get(`${`${kind}`.toLowerCase()}/${course.namespace}/${name}`);
    const template = workload?.spec?.template ?? workload?.template ?? rollout.spec?.template;
    if (course.seeSpec(rollout, template, at)) memory.disturbedAt = at;
  }

  #seeRollout({ object, at, by }: Written, before, after) {
    if (!after) return void this.#rollouts.delete(idOf(object));
    const tracked = this.#rollouts.get(idOf(object)) ?? this.#track(after);
    const { course, memory } = tracked;
    tracked.rollout = after;
    course.deleted = after.metadata.deletionTimestamp !== undefined;
    this.#seeSpec(tracked, at);
    const edited =
      before &&
      before.status !== after.status &&
      JSON.stringify(before.status) !== JSON.stringify(after.status);
    if (by !== 'sluice') {
      memory.disturbedAt = at;
      if (edited) course.seeEdit(before.status, after.status, at);
    } else if (edited && after.status) {
      if (after.status.abort) memory.abortShownAt = at;
      const breaches = [...course.seeStatus(after.status, at)];
      if (course.known) this.#report(breaches, at);
    } else if (before?.spec?.paused && !after.spec.paused) course.seeUnpausing(at);
  }

  #track(rollout) {
    const course = new Course(rollout.metadata.namespace);
    course.isDoubted = () => this.#guards.waves?.mayHaveRejected(course);
    course.shown = rollout.status ?? {};
    // Nothing is known of the past of a release that is already under way.
    course.known = this.#hearsCommands && !course.shown.currentPodHash;
    const tracked = { rollout, course, memory: new Memory() };
    this.#rollouts.set(idOf(rollout), tracked);
    return tracked;
  }

  #setsOf({ rollout }: Tracked) {
    return [...this.#replicaSets.values()].filter((set) => ownerOf(set)?.uid === rollout.metadata.uid);
  }

  #releaseOf(tracked: Tracked, spec: Spec, { at, plannedAt = Infinity }) {
    const { course, rollout } = tracked;
    const isTrial = (set) => {
      const experiment = this.#objects.get(`experiment/${course.namespace}/${ownerOf(set)?.name}`);
      return experiment && ownerOf(experiment)?.uid === rollout.metadata.uid;
    };
    const [replicaSets, trials] = [this.#setsOf(tracked), [...this.#replicaSets.values()].filter(isTrial)];
    const shared = {
      network: this.network,
      pods: this.#pods,
      guards: this.#guards,
      settleSeconds: this.#settleSeconds,
      isRefused: (set) => this.#refused.has('') || this.#refused.has(set.metadata.name),
      isUnread: (id: string) => this.#unread.has(id),
      isUpsetInDrain: (set) => Math.floor(this.#drainingSince.get(idOf(set))) <= this.#upsetAt,
    };
    return new Release({ ...shared, spec, course, replicaSets, trials, now: at, plannedAt });
  }

  /**
   * Law 5: "Any invocation may die, repeat, overlap or stall", and a write is conditional only on its own object. So it
   * may be lawful under any spec that it could have read, and is not judged by what others moved meanwhile.
   */
  #underAnySpec(tracked: Tracked, change: Written, check: (release: Release) => Iterable<string>) {
    const { plannedAt = Infinity, object } = change;
    if (plannedAt <= this.#upsetAt) return [];
    // Law 2: a deadline is "never restarted", so the spec under which it was set counts too.
    const since = Math.min(plannedAt, this.#drainingSince.get(idOf(object)) ?? Infinity);
    const specs = tracked.course.specs.filter(({ until }) => until >= since).reverse();
    const verdicts = specs.map((spec) => [...check(this.#releaseOf(tracked, spec, change))]);
    return verdicts.every((verdict) => verdict.length > 0) ? verdicts[0] : [];
  }

  *#routeBreaches(tracked: Tracked, change: Written, before: Routing) {
    if (change.object.metadata.namespace !== tracked.course.namespace) return;
    yield* this.#underAnySpec(tracked, change, (release) => capacityBreaches(release, before));
    yield* this.#underAnySpec(tracked, change, (release) => exposureBreaches(release, before));
    yield* this.#underAnySpec(tracked, change, (release) => overlapBreaches(release, before));
    yield* tracked.memory.reroute(this.#releaseOf(tracked, tracked.course.specs.at(-1), change), before);
  }

  /** For a write that resizes or deletes a ReplicaSet, or evicts or relabels a pod. */
  *#podBreaches(tracked: Tracked, change: Written, before, after) {
    if (before.kind !== 'ReplicaSet' && before.kind !== 'Pod') return;
    const release = this.#releaseOf(tracked, tracked.course.specs.at(-1), change);
    const { replicaSets, trials } = release.facts;
    const judged = (check) => this.#underAnySpec(tracked, change, check);
    if (before.kind === 'Pod') {
      const set = replicaSets.find(({ metadata }) => metadata.uid === ownerOf(before)?.uid);
      if (set && serves(before) && !(after && serves(after)))
        yield* judged((one) => evictionBreaches(one, set));
      if (set && after) yield* judged((one) => relabellingBreaches(one, before, after));
      return;
    }
    const size = sizeOf(after);
    if (trials.includes(before) && size === 0) yield* judged((one) => trialBreaches(one, before));
    if (!replicaSets.includes(before)) return;
    if (after) yield* deadlineBreaches(before, after);
    if (size === sizeOf(before)) return;
    yield* judged((one) => resizeBreaches(one, before, size));
    yield* judged((one) => growthBreaches(one, before, size));
    yield* tracked.memory.resize(release, before, size);
  }

  #report(found: Iterable<string>, at: number) {
    for (const breach of new Set(found)) this.breaches.push(`${breach} (at ${new Date(at).toISOString()})`);
  }
}
