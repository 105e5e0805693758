import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { controllerOf, KINDS } from '../../../lib/core/kube/kube.ts';
import { createRunner } from '../../../lib/local/runner.ts';
import { startControlPlane } from '../../support/control-plane.ts';
import { TRAEFIK_KINDS } from '../../support/control-plane-crds.ts';
import { launch } from '../../support/processes.ts';
import { colourOf } from '../../support/shop.ts';

/** The namespace is the test's own, so every port is free. */
export const TRAEFIK_PORT = 8000;

/** A real control plane, real Traefik with its default delays, Sluice, and a server for each pod. */
export async function startStage(traefikProgram: string) {
  const servers = new Map<string, Server>();
  let addresses = 1;

  async function addressOf(pod) {
    const address = `198.18.${++addresses >> 8}.${addresses & 255}`;
    const server = createServer((_request, response) => response.end(colourOf(pod)));
    // Closing an idle connection would race with Traefik's reuse of it.
    server.keepAliveTimeout = 0;
    servers.set(pod.metadata.uid, server);
    await once(server.listen(8080, address), 'listening');
    return address;
  }

  /** A preStop sleep is honoured only where a revision shrinks in part, which no route can cover. */
  async function onGone(pod) {
    const seconds = pod.spec.containers[0].lifecycle?.preStop.sleep.seconds;
    if (seconds) {
      const { namespace } = pod.metadata;
      const set = await plane.cluster.get({ ...KINDS.replicaSet, namespace, name: controllerOf(pod).name });
      if (set.spec.replicas > 0) await setTimeout(seconds * 1000);
    }
    servers.get(pod.metadata.uid)?.close().closeAllConnections();
  }

  const plane = await startControlPlane({
    kinds: TRAEFIK_KINDS,
    controllers: ['endpointslice-controller'],
    kubelet: { nodeName: 'stand-in', startMs: 300, addressOf, onGone },
  });
  const traefik = launch(
    traefikProgram,
    [
      `--entrypoints.web.address=127.0.0.1:${TRAEFIK_PORT}`,
      '--providers.kubernetescrd',
      '--global.checknewversion=false',
      '--global.sendanonymoususage=false',
    ],
    { env: { KUBECONFIG: plane.kubeconfig }, logFile: join(plane.dir, 'traefik.log') },
  );
  const runner = createRunner({ clusters: [plane.cluster] });
  runner.start();

  async function stop() {
    await runner.stop();
    await traefik.stop();
    await plane.stop();
  }
  return { plane, traefik, runner, stop };
}
