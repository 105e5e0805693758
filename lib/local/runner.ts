import { setMaxListeners } from 'node:events';
import { type Clock, systemClock } from '../cluster/clock.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { abortHandler } from '../lambda/abort.ts';
import { cloudWatchAlarms } from '../lambda/alarms.ts';
import { clustersOf, type Deps, type Queue } from '../lambda/deps.ts';
import type { Env } from '../lambda/env.ts';
import type { Handler } from '../lambda/handler.ts';
import { LOCAL_SENDER } from '../lambda/http/caller.ts';
import { type HttpRequest, httpEventOf } from '../lambda/http/event.ts';
import type { HttpReply } from '../lambda/http/reply.ts';
import { type HttpFunction, ROUTES, routeOf } from '../lambda/http/routes.ts';
import { silentLog } from '../lambda/log.ts';
import { onManifestChangeHandler } from '../lambda/on-manifest-change.ts';
import { promoteHandler } from '../lambda/promote.ts';
import { DEFAULT_SETTLE_SECONDS, settingsOf } from '../lambda/settings.ts';
import { sinksOf } from '../lambda/sinks.ts';
import { tickHandler } from '../lambda/tick.ts';
import { verifierOf } from '../lambda/verify.ts';
import { type Delayed, sqsEventOf, type Wake } from '../lambda/wakes/wake.ts';
import { metricAccess } from '../metrics/access.ts';

type Settable = 'instanceId' | 'settleSeconds' | 'metrics' | 'verify' | 'alarms' | 'sinks';

export interface RunnerOptions
  extends Partial<Pick<Deps, Settable | 'clock' | 'random' | 'log' | 'stepped'>> {
  clusters: readonly Cluster[];
  tickSeconds?: number;
  watch?: boolean;
  /** False for no queue. A function gives the delay of each delivery of a message: none, one or several. */
  queue?: false | ((wake: Wake, delaySeconds: number) => number[]);
}

/** The four functions on one machine, with timers in place of EventBridge and SQS. */
export interface Runner {
  deps: Deps;
  handlers: Record<HttpFunction, Handler<HttpReply>> & { tick: Handler<unknown> };
  request(request: HttpRequest): Promise<HttpReply>;
  /** One scheduled invocation. It lasts as long as its watch. */
  tick(): Promise<void>;
  /** Ticks now, and on schedule. */
  start(): void;
  /** Cancels timers, watches and requests, and resolves when all is quiet. */
  stop(): Promise<void>;
}

/** What the environment sets for a runner. The clusters, the queue and the watch are its own. */
export function localSettings(env: Env): Pick<Deps, Settable> {
  const settings = settingsOf(env);
  const { instanceId, settleSeconds } = settings;
  const metrics = metricAccess(env, 'local');
  return {
    instanceId,
    settleSeconds,
    metrics,
    verify: verifierOf(settings),
    alarms: cloudWatchAlarms(),
    sinks: sinksOf(settings),
  };
}

/** Work in the background, which `stop` can end and wait for. */
class Tasks {
  readonly #running = new Set<Promise<unknown>>();
  readonly #stopping = new AbortController();
  readonly signal = this.#stopping.signal;

  constructor() {
    setMaxListeners(0, this.signal);
  }

  /** The handlers have already logged whatever they throw. */
  track<T>(work: Promise<T>): Promise<T> {
    const quiet = work.catch(() => undefined).finally(() => this.#running.delete(quiet));
    this.#running.add(quiet);
    return work;
  }

  after(clock: Clock, ms: number, work: () => Promise<unknown>): void {
    this.track(clock.sleep(ms, this.signal).then(() => (this.signal.aborted ? undefined : work())));
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    while (this.#running.size > 0) await Promise.all(this.#running);
  }
}

function depsOf(options: RunnerOptions, tickSeconds: number, queue: Queue, signal: AbortSignal): Deps {
  const clock = options.clock ?? systemClock;
  const sweptAt = new Map<string, number>();
  return {
    clusters: clustersOf(options.clusters),
    clock,
    random: options.random ?? Math.random,
    log: options.log ?? silentLog,
    instanceId: options.instanceId,
    settleSeconds: options.settleSeconds ?? DEFAULT_SETTLE_SECONDS,
    // The next tick lists before it watches, so it misses nothing that happens in between.
    watchSeconds: options.watch === false ? 0 : tickSeconds,
    metrics: options.metrics ?? metricAccess({}, 'local'),
    verify: options.verify,
    alarms: options.alarms,
    sinks: options.sinks ?? [],
    queue: options.queue === false ? undefined : queue,
    meter: (cluster, { Sweeps }): void => void (Sweeps && sweptAt.set(cluster, clock.now())),
    stepped: options.stepped,
    lastSweep: async (cluster): Promise<number | undefined> => sweptAt.get(cluster),
    signal,
  };
}

/** A cluster that hangs must not let a short schedule pile up invocations. */
const MAX_TICKS_AT_ONCE = 3;
/** As the stack caps them. Without a cap, a slow API server is sent ever more of them. */
const MAX_WAKES_AT_ONCE = 10;

export function createRunner(options: RunnerOptions): Runner {
  const { tickSeconds = 60 } = options;
  const tasks = new Tasks();
  const due: Wake[] = [];
  let delivering = 0;
  async function deliver(wake: Wake): Promise<void> {
    due.push(wake);
    if (delivering >= MAX_WAKES_AT_ONCE) return;
    delivering++;
    for (let next = due.shift(); next && !tasks.signal.aborted; next = due.shift()) {
      await handlers.tick(sqsEventOf([next])).catch(() => undefined);
    }
    delivering--;
  }
  async function send(wakes: readonly Delayed[]): Promise<void> {
    for (const { wake, delaySeconds } of wakes) {
      for (const seconds of options.queue ? options.queue(wake, delaySeconds) : [delaySeconds]) {
        tasks.after(deps.clock, seconds * 1000, () => deliver(wake));
      }
    }
  }
  const deps = depsOf(options, tickSeconds, { send }, tasks.signal);
  const handlers = {
    onManifestChange: onManifestChangeHandler(deps) as Handler<HttpReply>,
    tick: tickHandler(deps),
    promote: promoteHandler(deps),
    abort: abortHandler(deps),
  };
  let ticking = 0;
  async function tick(): Promise<void> {
    ticking++;
    await tasks.track(handlers.tick({})).finally(() => ticking--);
  }
  function start(): void {
    if (ticking < MAX_TICKS_AT_ONCE) tasks.track(tick());
    tasks.after(deps.clock, tickSeconds * 1000, async () => start());
  }
  function request(request: HttpRequest): Promise<HttpReply> {
    const event = httpEventOf({ sender: LOCAL_SENDER, ...request });
    const route = routeOf(event.rawPath ?? '') ?? 'manifests';
    return tasks.track(handlers[ROUTES[route].function](event));
  }
  return { deps, handlers, request, tick, start, stop: (): Promise<void> => tasks.stop() };
}
