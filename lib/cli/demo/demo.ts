import type { Clock } from '../../cluster/clock.ts';
import { KINDS, refOf } from '../../core/kube/kube.ts';
import { dashboardOn } from '../../dashboard/dashboard.ts';
import { contextOf } from '../../lambda/context.ts';
import { type Server, serve } from '../../local/server.ts';
import type { Client } from '../client/client.ts';
import { directClient } from '../client/direct.ts';
import { EXIT } from '../exit.ts';
import { warningOf } from '../failure.ts';
import { interrupted } from '../interrupt.ts';
import type { Shell } from '../shell.ts';
import type { Line } from '../terminal/text.ts';
import { FleetPlay } from './fleet-play.ts';
import { FLEET_SCENARIOS } from './fleet-scenarios.ts';
import { Play } from './play.ts';
import { NAMESPACE, Sandbox } from './sandbox.ts';
import { AFTERMATH_SECONDS, type Finding, SCENARIOS, STANDBY } from './scenarios.ts';
import type { Counts } from './table.ts';
import { findingOf, introOf, invitationOf, titleOf, totalOf } from './words.ts';

interface DemoOptions {
  /** If absent, it serves only in a terminal. */
  serve?: boolean;
  port: number;
  proxyLag: number;
}

const MINUTE_MS = 60_000;
/** The scenarios play in the recent past, so that the cluster's clock can then catch up with the real one. */
const HEAD_START_MS = 45 * MINUTE_MS;
/** On a screen, time to take in a row, and a paragraph. */
const ROW_MS = 150;
const PARAGRAPH_MS = 1200;

export async function demo(shell: Shell, options: DemoOptions): Promise<number> {
  const { clock, terminal, env } = shell;
  // From a whole minute, every run is the same.
  const start = Math.floor(clock.now() / MINUTE_MS) * MINUTE_MS - HEAD_START_MS;
  const sandbox = new Sandbox(start, options.proxyLag, (message) => terminal.note([warningOf(message)]));
  let server: Server | undefined;
  try {
    // Listening comes first, so that a port in use is reported at once.
    if (options.serve ?? terminal.interactive) server = await listen(sandbox, options.port);
    const good = await playAll(shell, sandbox);
    if (server) {
      const play = await pausedAgain(sandbox, clock);
      const stopped = interrupted();
      terminal.print(invitationOf(server.url, env));
      await play.showOn(async (lines) => terminal.print(lines));
      await keepTime(play, clock, stopped);
    }
    return good ? EXIT.ok : EXIT.failed;
  } finally {
    await server?.close();
    await sandbox.close();
  }
}

async function listen({ runner, sites }: Sandbox, port: number): Promise<Server> {
  async function client(cluster: string): Promise<Client> {
    const context = contextOf(runner.deps, await runner.deps.clusters.open(cluster));
    // The page's advice must lead here, and not to a real cluster.
    const address = { api: server.url, cluster };
    return directClient(context, NAMESPACE, { target: `the demo's cluster ${cluster}`, address });
  }
  const names = sites.map(({ cluster }) => cluster.name);
  const server: Server = await serve(runner, {
    port,
    extra: dashboardOn({ target: "the demo's clusters", names, client }),
  });
  return server;
}

/** Returns whether every scenario went as it should, with no failed request. */
async function playAll({ terminal, clock }: Shell, sandbox: Sandbox): Promise<boolean> {
  async function show(lines: readonly Line[], restMs = ROW_MS): Promise<void> {
    terminal.print(lines);
    if (terminal.interactive) await clock.sleep(restMs);
  }
  const total = { served: 0, failed: 0 };
  let good = true;
  async function conclude(finding: Finding, { served, failed }: Counts): Promise<void> {
    await show([findingOf(finding)], PARAGRAPH_MS);
    total.served += served;
    total.failed += failed;
    good &&= finding.holds;
  }
  await show(introOf(sandbox.lagSeconds), 2 * PARAGRAPH_MS);
  for (const scenario of SCENARIOS) {
    await show(titleOf(scenario));
    const play = await Play.of(sandbox, scenario);
    await play.showOn(show);
    const finding = await scenario.run(play);
    await play.wait(AFTERMATH_SECONDS);
    await play.recap();
    await conclude(finding, play.counts);
  }
  const fleet = await FleetPlay.of(sandbox);
  for (const scenario of FLEET_SCENARIOS) {
    await show(titleOf(scenario));
    await fleet.showOn(show);
    await conclude(await scenario.run(fleet), fleet.counts);
  }
  await show(totalOf(total, sandbox.lagSeconds));
  return good && total.failed === 0;
}

/** The first scenario made anew, and left at its pause at about the present time, as a version sets out across the fleet. */
async function pausedAgain(sandbox: Sandbox, clock: Clock): Promise<Play> {
  const { embedded } = sandbox.home;
  for (const object of [KINDS.rollout, KINDS.service].flatMap((kind) => embedded.list(kind, NAMESPACE))) {
    if (object.metadata.name.startsWith(STANDBY.name)) embedded.remove(refOf(object));
  }
  const behindMs = (): number => Math.max(0, clock.now() - sandbox.clock.now());
  await sandbox.clock.advance(Math.max(0, behindMs() - MINUTE_MS));
  const play = await Play.of(sandbox, STANDBY);
  await play.apply('yellow');
  await play.untilPhase('Paused');
  await new FleetPlay(sandbox).apply('green');
  await play.wait(Math.floor(behindMs() / 1000));
  return play;
}

/** A simulated second for each real one. Time that the machine spends asleep is not made up. */
async function keepTime(play: Play, clock: Clock, stopped: Promise<void>): Promise<void> {
  const stopping = new AbortController();
  void stopped.then(() => stopping.abort());
  for (let due = clock.now() + 1000; !stopping.signal.aborted; due = Math.max(due + 1000, clock.now())) {
    await clock.sleep(Math.max(0, due - clock.now()), stopping.signal);
    await play.wait(1);
  }
}
