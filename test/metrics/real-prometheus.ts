import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { freePorts, launch, scratchFolder, waitFor } from '../support/processes.ts';

/** Stands for every pod of the test application. The version coloured `broken` fails every other request. */
async function startApplication() {
  const counts = new Map<string, number>();
  const served = new Map<string, number>();
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    if (pathname === '/metrics') {
      response.setHeader('content-type', 'text/plain; version=0.0.4');
      return response.end([...counts].map(([series, count]) => `${series} ${count}\n`).join(''));
    }
    const labels = [...searchParams].map(([name, value]) => `${name}="${value}"`).join(',');
    served.set(labels, (served.get(labels) ?? 0) + 1);
    const code = searchParams.get('colour') === 'broken' && served.get(labels) % 2 === 1 ? 500 : 200;
    const series = `http_requests_total{${labels},code="${code}"}`;
    counts.set(series, (counts.get(series) ?? 0) + 1);
    response.writeHead(code).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

/**
 * Prometheus scraping the test application, both on loopback. Endpoints may not be loopback addresses, so the API
 * server is given a tunnel for its traffic to pods, as on a managed cluster, and the tunnel leads only to Prometheus.
 */
export async function startPrometheus(program: string) {
  const folder = scratchFolder('prometheus');
  const written = (name: string, content: object) => {
    writeFileSync(join(folder.path, name), JSON.stringify(content));
    return join(folder.path, name);
  };
  const application = await startApplication();
  const target = `127.0.0.1:${application.address().port}`;
  const [port] = await freePorts(1);
  const config = written('prometheus.json', {
    scrape_configs: [{ job_name: 'web', scrape_interval: '500ms', static_configs: [{ targets: [target] }] }],
  });
  const flags = [
    `--config.file=${config}`,
    `--storage.tsdb.path=${join(folder.path, 'data')}`,
    `--web.listen-address=127.0.0.1:${port}`,
  ];
  const server = launch(program, flags, { logFile: join(folder.path, 'prometheus.log') });
  const url = `http://127.0.0.1:${port}`;

  const udsName = join(folder.path, 'tunnel');
  const tunnelled: string[] = [];
  const tunnel = createServer().on('connect', (_request, socket) => {
    const upstream = connect(port, '127.0.0.1');
    socket.on('data', (chunk) => tunnelled.push(`${chunk}`));
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.on('error', () => upstream.destroy()).pipe(upstream);
    upstream.on('error', () => socket.destroy()).pipe(socket);
  });
  await once(tunnel.listen(udsName), 'listening');
  const egress = written('egress.json', {
    apiVersion: 'apiserver.k8s.io/v1beta1',
    kind: 'EgressSelectorConfiguration',
    egressSelections: [
      { name: 'cluster', connection: { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName } } } },
    ],
  });

  return {
    url,
    /** What the API server has sent to Prometheus. */
    tunnelled,
    apiServerFlags: [`--egress-selector-config-file=${egress}`],
    request: (labels: Record<string, string>) =>
      fetch(`http://${target}/?${new URLSearchParams(labels)}`).then((reply) => reply.text()),
    scraping: () =>
      waitFor('Prometheus to scrape', async () => {
        server.check();
        const reply = await fetch(`${url}/api/v1/query?query=up==1`).catch(() => undefined);
        return reply?.ok && (await reply.json()).data.result.length > 0;
      }),
    async stop() {
      await server.stop();
      application.close().closeAllConnections();
      tunnel.close();
      await folder.remove();
    },
  };
}
