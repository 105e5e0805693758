import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../../lib/cluster/client.ts';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { httpsTransport } from '../../../lib/cluster/https.ts';
import { clusterFromKubeconfig } from '../../../lib/cluster/kubeconfig/kubeconfig.ts';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { kubeconfigText } from '../../../lib/local/embedded/serve.ts';
import { certificateIn } from '../../support/control-plane-servers.ts';
import { controlPlaneForFile } from '../../support/control-plane-suite.ts';
import { controllerPromises } from './controllers.ts';
import { readPromises } from './reads.ts';
import { embeddedSubject, REAL_OPTIONS, realSubject } from './subjects.ts';
import { writePromises } from './writes.ts';

const plane = await controlPlaneForFile(REAL_OPTIONS);
const embedded = await embeddedSubject();
afterAll(() => embedded.close());

function contract(subject) {
  // A promise that is 'alone' touches something that the whole cluster shares.
  const promise = (name, body, alone) =>
    test(name, { concurrent: !alone }, async () =>
      body({ ...subject, namespace: await subject.namespace() }),
    );
  controllerPromises(promise);
  writePromises(promise);
  readPromises(promise);
}

describe('the embedded cluster', () => contract(embedded));

describe.skipIf(!plane)('kube-apiserver', async () => {
  contract(plane && (await realSubject(plane)));

  test('a user without a role is told what is missing', async () => {
    await expect(
      plane.clusterOf('nobody').list({ ...KINDS.rollout, namespace: 'shop' }),
    ).rejects.toMatchObject({
      status: 403,
      message: expect.stringMatching(/^cluster default: .*"nobody" cannot list resource "rollouts".*; grant/),
    });
  });

  test("a kubeconfig's certificates are used, whether given as files or as data", async () => {
    const paths = { cert: certificateIn(plane.dir), key: certificateIn(plane.dir).replace(/crt$/, 'key') };
    const [cert, key] = [readFileSync(paths.cert), readFileSync(paths.key)];
    const server = createServer(
      { cert, key, requestCert: true, rejectUnauthorized: false },
      ({ socket }, reply) => reply.end(JSON.stringify({ peer: socket.getPeerCertificate().fingerprint })),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const path = join(plane.dir, 'certificates.kubeconfig');
    const data = { cert: cert.toString('base64'), key: key.toString('base64') };
    for (const [suffix, given] of Object.entries({ '': paths, '-data': data })) {
      const config = JSON.parse(kubeconfigText({ server: `https://127.0.0.1:${server.address().port}` }));
      config.clusters[0].cluster[`certificate-authority${suffix}`] = given.cert;
      config.users[0].user = {
        [`client-certificate${suffix}`]: given.cert,
        [`client-key${suffix}`]: given.key,
      };
      writeFileSync(path, JSON.stringify(config));
      const cluster = await clusterFromKubeconfig({ path }, systemClock);
      expect(await cluster.get({ ...KINDS.pod, name: 'web' })).toEqual({
        peer: new X509Certificate(cert).fingerprint,
      });
    }
  });

  test('a certificate is trusted only from the given authority, for the given name', async () => {
    const { server, ca } = plane;
    const failure = (options) =>
      connect('prod', httpsTransport({ server, ...options }), systemClock).list(KINDS.pod);
    const tls = { status: 0, message: expect.stringMatching(/^cluster prod: .*certificate authority/) };
    await expect(failure({})).rejects.toMatchObject(tls);
    await expect(failure({ ca, servername: 'other.test' })).rejects.toMatchObject(tls);
    await expect(failure({ ca, servername: 'kubernetes.default' })).rejects.toMatchObject({ status: 403 });
    await expect(failure({ insecure: true })).rejects.toMatchObject({ status: 403 });
  });
});
