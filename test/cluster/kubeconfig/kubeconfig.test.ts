import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { clusterFromKubeconfig } from '../../../lib/cluster/kubeconfig/kubeconfig.ts';
import { POD, serve } from '../server.ts';

const folder = mkdtempSync(join(tmpdir(), 'sluice-kubeconfig-'));
afterAll(() => rmSync(folder, { recursive: true }));

function written(name, content, options?) {
  writeFileSync(join(folder, name), content, options);
  return join(folder, name);
}

const configOf = (server, user = { token: 'secret' }, cluster = {}) => ({
  'current-context': 'prod',
  contexts: [{ name: 'prod', context: { cluster: 'prod', user: 'me' } }],
  clusters: [{ name: 'prod', cluster: { server, ...cluster } }],
  users: [{ name: 'me', user }],
});
const open = (path, context?) => clusterFromKubeconfig({ path, context }, systemClock);
const opened = (config) => open(written('config', stringify(config)));
const bearers = ({ requests }) => requests.map(({ headers }) => headers.authorization);

test.each([
  ['YAML', stringify],
  ['JSON', JSON.stringify],
  ['CRLF with a byte-order mark', (config) => `\ufeff${stringify(config).replaceAll('\n', '\r\n')}`],
  ["PowerShell's UTF-16", (config) => Buffer.from(`\ufeff${stringify(config)}`, 'utf16le')],
  ['big-endian UTF-16', (config) => Buffer.from(`\ufeff${stringify(config)}`, 'utf16le').swap16()],
  ['JSON indented with tabs', (config) => JSON.stringify(config, null, '\t')],
])('a kubeconfig in %s is read', async (_, write) => {
  const served = await serve();
  await (await open(written('config', write(configOf(`${served.url}/k8s/clusters/c1/`))))).get(POD);
  expect(served.requests).toMatchObject([
    { url: '/k8s/clusters/c1/api/v1/namespaces/shop/pods/web', headers: { authorization: 'Bearer secret' } },
  ]);
});

test('in a list of files the first to define a thing wins, and a missing file is skipped', async () => {
  const served = await serve();
  const { contexts, clusters, users } = configOf(served.url, { token: 'first' });
  const team = { name: 'team', context: { ...contexts[0].context, namespace: 'shop' } };
  const path = [
    join(folder, 'absent'),
    written('empty', ''),
    written('a', stringify({ 'current-context': 'team', users, clusters: null })),
    written('b', stringify({ ...configOf(served.url), clusters, contexts: [...contexts, team] })),
  ].join(delimiter);
  const cluster = await open(path);
  await cluster.get(POD);
  expect([cluster.namespace, (await open(path, 'prod')).namespace]).toEqual(['shop', 'default']);
  expect(bearers(served)).toEqual(['Bearer first']);
});

test('a token file is found beside the kubeconfig, and may be rotated', async () => {
  const served = await serve();
  const cluster = await opened(configOf(served.url, { tokenFile: 'token' }));
  for (const token of ['one', 'two']) {
    written('token', `${token}\n`);
    await cluster.get(POD);
  }
  expect(bearers(served)).toEqual(['Bearer one', 'Bearer two']);
});

test('a password and an impersonated user are sent', async () => {
  const served = await serve();
  await (await opened(configOf(served.url, { username: 'me', password: 'pw', as: 'you' }))).get(POD);
  expect(served.requests[0].headers).toMatchObject({
    authorization: 'Basic bWU6cHc=',
    'impersonate-user': 'you',
  });
});

function plugin(script) {
  written('plugin', `#!/bin/sh\n${script}\n`, { mode: 0o700 });
  return {
    exec: {
      apiVersion: 'client.authentication.k8s.io/v1beta1',
      command: './plugin',
      args: [folder],
      env: null,
    },
  };
}

test('an exec plugin runs once for many requests, and again after a 401', async () => {
  const served = await serve((reply, { number }) => reply.writeHead(number === 3 ? 401 : 200).end('{}'));
  const user = plugin(`echo "$KUBERNETES_EXEC_INFO" >> "$1/runs"
    echo "{\\"status\\": {\\"token\\": \\"run-$(grep -c . "$1/runs")\\"}}"`);
  const cluster = await opened(configOf(served.url, user));
  await Promise.all([cluster.get(POD), cluster.get(POD)]);
  await cluster.get(POD);
  expect(bearers(served)).toEqual(['Bearer run-1', 'Bearer run-1', 'Bearer run-1', 'Bearer run-2']);
  expect(readFileSync(join(folder, 'runs'), 'utf8')).toContain(
    '"apiVersion":"client.authentication.k8s.io/v1beta1"',
  );
});

test.each([
  ['fails', 'echo "session expired" >&2; exit 1', /plugin failed: session expired; log in again/],
  ['prints a bare token', 'echo hunter2', /^(?!.*hunter2).*its output is not JSON/],
])('an exec plugin that %s is reported, and nothing is sent', async (_, script, error) => {
  const served = await serve();
  await expect((await opened(configOf(served.url, plugin(script)))).get(POD)).rejects.toThrow(error);
  expect(served.requests).toEqual([]);
});

test('proxy-url is used', async () => {
  const [served, proxy] = [await serve(), await serve()];
  const tunnels = [];
  proxy.server.on('connect', ({ url }, socket) => {
    const onward = connect(served.server.address().port, '127.0.0.1');
    onTestFinished(() => void [socket.destroy(), onward.destroy()]);
    tunnels.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(onward).pipe(socket);
  });
  await (await opened(configOf(served.url, undefined, { 'proxy-url': proxy.url }))).get(POD);
  expect(tunnels).toEqual([new URL(served.url).host]);
  expect(bearers(served)).toEqual(['Bearer secret']);
});

const SERVER = 'https://cluster.test';

test.each([
  [{ ...configOf(SERVER), 'current-context': 'gone' }, /has no context "gone"; choose one of: prod/],
  [{ ...configOf(SERVER), 'current-context': '' }, /has no current context/],
  [{ ...configOf(SERVER), users: [] }, /has no user "me"/],
  [configOf(undefined), /has no server for cluster "prod"/],
  [configOf('ftp://cluster.test'), /is not an HTTP URL/],
  [configOf(SERVER, {}, { 'certificate-authority': 'absent.crt' }), /cannot read .*absent.crt \(ENOENT\)/],
  [configOf(SERVER, { as: 'you', 'as-groups': ['admins'] }), /"as-groups" is not supported/],
  [{ clusters: 'prod' }, /is not a kubeconfig/],
  ['text', /is not a kubeconfig/],
])('a faulty kubeconfig (%#) is refused before any request', async (config, error) => {
  await expect(opened(config)).rejects.toThrow(error);
});

test('a missing kubeconfig is an error, never a guess', async () => {
  await expect(open(join(folder, 'absent'))).rejects.toThrow(/no kubeconfig at .*absent; pass --kubeconfig/);
});

test('a syntax error gives its line, and none of the text', async () => {
  const path = written('config', 'users:\n- user:\n    token: hunter2: x\n');
  await expect(open(path)).rejects.toThrow(/^(?!.*hunter2).*fix line 3$/s);
});

test('a password that reads as an alias is not quoted', async () => {
  const path = written('config', 'users:\n- user:\n    password: *hunter2\n');
  const error = await open(path).catch((thrown) => thrown);
  expect(error.message).toMatch(/is not valid YAML; .*quote a value that starts with \*/);
  expect(inspect(error)).not.toContain('hunter2');
});
