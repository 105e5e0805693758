import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { createRunner } from '../../../lib/local/runner.ts';
import { startControlPlane } from '../../support/control-plane.ts';
import { launch } from '../../support/processes.ts';
import { PodServers } from './pods.ts';
import { CLASSES, PROVIDER_KINDS, PROVIDERS, TRAEFIK_PORT } from './providers.ts';

/** A real control plane, real Traefik and Sluice, each with its default delays, and a server for each pod. */
export async function startStage(traefikProgram: string) {
  const pods = new PodServers();
  const plane = await startControlPlane({
    routerCrds: false,
    kinds: PROVIDER_KINDS,
    controllers: ['endpointslice-controller'],
    kubelet: {
      nodeName: 'stand-in',
      startMs: 300,
      addressOf: (pod) => pods.start(pod),
      onStop: (pod) => pods.stop(pod),
    },
  });
  for (const object of CLASSES) await plane.cluster.create(object);
  const traefik = launch(
    traefikProgram,
    [
      `--entrypoints.web.address=127.0.0.1:${TRAEFIK_PORT}`,
      ...Object.values(PROVIDERS).map(({ flag }) => flag),
      '--global.checknewversion=false',
      '--global.sendanonymoususage=false',
    ],
    { env: { KUBECONFIG: plane.kubeconfig }, logFile: join(plane.dir, 'traefik.log') },
  );
  const runner = createRunner({ clusters: [plane.cluster] });
  runner.start();

  /** By namespace. One watch serves them all: with a poll for each, the test's own load would make Traefik late. */
  const observers = new Map<string, (object) => void>();
  async function follow(kind) {
    for await (const { object } of plane.cluster.watch(kind, '0'))
      observers.get(object?.metadata?.namespace)?.(object);
  }
  for (const kind of [KINDS.rollout, KINDS.replicaSet]) {
    void (async () => {
      for (;;) await follow(kind).catch(() => setTimeout(200));
    })();
  }

  async function stop() {
    await runner.stop();
    await traefik.stop();
    await plane.stop();
  }
  return { plane, traefik, runner, pods, observers, stop };
}
