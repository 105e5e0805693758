import { join } from 'node:path';
import { EventBridgeClient, PutRuleCommand, PutTargetsCommand } from '@aws-sdk/client-eventbridge';
import {
  CreateBucketCommand,
  PutBucketVersioningCommand,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { systemClock } from '../../lib/cluster/clock.ts';
import { INSTANCE_LABEL } from '../../lib/core/kube/keys.ts';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { install } from '../../lib/operations/install.ts';
import { rbacObjects } from '../../lib/operations/rbac.ts';
import { CALLER, httpEvent, s3Event, scheduledEvent } from '../lambda/events.ts';
import { yamlOf } from '../lambda/rig.ts';
import { istioHosts, steps } from '../support/builders.ts';
import { type ControlPlane, startControlPlane } from '../support/control-plane.ts';
import { LoopbackEks, OWN_ROLE } from '../support/loopback-eks.ts';
import { findMoto, type Moto, startMoto } from '../support/moto.ts';
import { waitFor } from '../support/processes.ts';
import { findTools, TOOLS } from '../support/tools.ts';
import { Deployed, queueIn, type Site } from './deployed.ts';
import { projectForFile, run, templateIn } from './package.ts';

const python = await findMoto();
const node24 = (await findTools({ node: 'nodejs=24' }, { fromPath: false }))?.node;
const ready = python && node24 && (await findTools(TOOLS.controlPlane));
const project = projectForFile();

/** The pause is the longest wait, and the others are cut short. */
function manifests(colour: string, instanceId?: string) {
  const objects = istioHosts({
    colour,
    scaleDownDelaySeconds: 1,
    canaryMetadata: { labels: { role: 'canary' } },
    annotations: { 'sluice/settle-seconds': '0' },
    steps: steps(25, '5s', 50),
  });
  objects.at(-1).metadata.labels = instanceId && { [INSTANCE_LABEL]: instanceId };
  return objects;
}

describe
  .skipIf(!ready)
  .concurrent('the packaged functions, on a real API server with only the shipped RBAC', () => {
    let plane: ControlPlane;
    let moto: Moto;
    let eks: LoopbackEks;
    let site: Site;
    let s3: S3Client;
    let events: Awaited<ReturnType<typeof queueIn>>;

    async function packaged() {
      await project.npm(['run', 'package'], { SLUICE_CLUSTERS: 'prod', AWS_ENDPOINT_URL: eks.url });
      const [zips, folder] = ['.serverless', 'unpacked'].map((name) => join(project.path, name));
      for (const name of ['onManifestChange', 'tick', 'promote', 'abort'])
        await run(python.program, ['-m', 'zipfile', '-e', join(zips, `${name}.zip`), join(folder, name)]);
      return { folder, template: templateIn(zips) };
    }

    async function startCluster() {
      const apiServerFlags = [
        eks.webhookFlag('prod', project.path),
        '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
      ];
      plane = await startControlPlane({ apiServerFlags, auditUsers: [OWN_ROLE] });
      await install(plane.cluster, systemClock, rbacObjects());
      for (const name of ['prod', 'impostor']) eks.add(name, plane.server, plane.ca);
    }

    async function startServices() {
      moto = await startMoto();
      s3 = new S3Client({ endpoint: moto.url });
      const Bucket = 'manifests';
      await s3.send(new CreateBucketCommand({ Bucket }));
      await s3.send(
        new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }),
      );
      events = await queueIn(moto.url, 'events');
      const bus = new EventBridgeClient({ endpoint: moto.url });
      await bus.send(
        new PutRuleCommand({
          Name: 'all',
          EventPattern: '{"source":["sluice"],"detail-type":["Sluice Command"]}',
        }),
      );
      const Targets = [{ Id: 'queue', Arn: 'arn:aws:sqs:us-east-1:123456789012:events' }];
      await bus.send(new PutTargetsCommand({ Rule: 'all', Targets }));
    }

    beforeAll(async () => {
      eks = await LoopbackEks.start();
      const [built] = await Promise.all([packaged(), startCluster(), startServices()]);
      const { KubernetesGroups } = built.template.Resources.AccessEntryprod.Properties;
      eks.entries.set(`prod ${OWN_ROLE}`, KubernetesGroups);
      site = { ...built, motoUrl: moto.url, eksUrl: eks.url };
    });

    afterAll(async () => {
      await Promise.all([plane?.stop(), moto?.stop()]);
      eks?.close();
    });

    /** A stack and a namespace. All but one stack have an instance id, so that none sweeps another's Rollout. */
    async function given({ expect, onTestFailed, onTestFinished }, name, env = {}, node?) {
      const namespace = await plane.namespace(name);
      const stack = await Deployed.start(site, name, { SLUICE_WATCH_SECONDS: '0', ...env }, node);
      onTestFinished(() => stack.stop());
      onTestFailed(() => console.error(name, stack.logs.filter(({ level }) => level).slice(-15)));
      async function call(handler, method, route, body?) {
        const event = httpEvent(method, `/clusters/prod/namespaces/${namespace}/${route}`, body);
        const reply = await stack.invoke(handler, event);
        expect(reply.statusCode, reply.body).toBe(200);
        return JSON.parse(reply.body);
      }
      const apply = (objects) => call('onManifestChange', 'POST', 'manifests', yamlOf(objects));
      const sets = () => plane.cluster.list({ ...KINDS.replicaSet, namespace });
      /** Healthy, with this colour stable and every other drained. */
      const released = (colour, idleMs?) =>
        waitFor(`${name} to release ${colour}`, async () => {
          await stack.sweepIfIdle(idleMs);
          const { status } = await plane.cluster.get({ ...KINDS.rollout, namespace, name: 'web' });
          const live = (await sets()).filter(({ spec }) => spec.replicas > 0);
          const images = live.map(({ spec }) => spec.template.spec.containers[0].image);
          return status?.phase === 'Healthy' && images.join() === `shop/web:${colour}`;
        });
      function expectNoFault() {
        const forbidden = plane.auditEvents().filter(({ responseStatus }) => responseStatus?.code === 403);
        expect(forbidden.map(({ verb, requestURI }) => `${verb} ${requestURI}`)).toEqual([]);
        const faults = stack.logs.filter(({ level }) => level === 'ERROR' || level === 'WARN');
        // On a busy machine, moto can take longer than Sluice waits for it.
        expect(faults.filter(({ message }) => !message.includes('did not answer in time'))).toEqual([]);
        expect(stack.failures).toEqual([]);
      }
      return { namespace, stack, call, apply, released, expectNoFault };
    }

    test('run a timed canary from S3 to its end, and a queue message ends the pause', async (context) => {
      const { expect } = context;
      const { namespace, stack, apply, released, expectNoFault } = await given(context, 'timed', {
        SLUICE_WATCH_SECONDS: '2',
      });
      await apply(manifests('red'));
      await released('red');

      const key = `clusters/prod/namespaces/${namespace}/web.yaml`;
      const put = new PutObjectCommand({ Bucket: 'manifests', Key: key, Body: yamlOf(manifests('yellow')) });
      const { VersionId } = await s3.send(put);
      await stack.invoke('onManifestChange', s3Event({ key, 'version-id': VersionId, sequencer: '0A' }));
      await released('yellow');

      const [paused, resumed] = ['RolloutPaused', 'RolloutResumed'].map((reason) =>
        stack.logs.find((line) => line.reason === reason),
      );
      expect(resumed).toMatchObject({ cluster: 'prod', namespace, name: 'web', revision: 2 });
      expect(stack.triggers.get(resumed.requestId)).toBe('queue');
      const weighted = stack.logs.findLast(
        ({ object, timestamp }) => object === 'VirtualService/web' && timestamp <= paused.timestamp,
      );
      // Kubernetes keeps times in whole seconds.
      expect(Date.parse(resumed.timestamp) - Date.parse(weighted.timestamp)).toBeGreaterThan(4000);

      expect((await stack.invoke('tick', scheduledEvent())).clusters.prod).toMatchObject({
        listed: 1,
        failed: 0,
      });
      await waitFor('the sweep to be counted', () => stack.logs.some(({ Sweeps }) => Sweeps === 1));
      expectNoFault();
    });

    test('finish it by the schedule alone when every message is dropped', async (context) => {
      const env = { SLUICE_INSTANCE_ID: 'dropped' };
      const { stack, apply, released, expectNoFault } = await given(context, 'dropped', env);
      stack.copies = 0;
      for (const colour of ['red', 'yellow']) {
        await apply(manifests(colour, 'dropped'));
        await released(colour, 750);
      }
      context.expect([...stack.triggers.values()]).not.toContain('queue');
      context.expect(stack.messages.length).toSatisfy((count) => count > 0 && count < 30);
      expectNoFault();
    });

    test('finish it on Node 24 when every message comes three times', async (context) => {
      const env = { SLUICE_INSTANCE_ID: 'thrice' };
      const { stack, apply, released, expectNoFault } = await given(context, 'thrice', env, node24);
      stack.copies = 3;
      for (const colour of ['red', 'yellow']) {
        await apply(manifests(colour, 'thrice'));
        await released(colour);
      }
      context.expect(stack.logs.filter(({ reason }) => reason === 'RolloutResumed')).toHaveLength(1);
      context.expect(stack.messages.length).toBeLessThan(100);
      context.expect(stack.versions).toEqual(new Set(['v24']));
      expectNoFault();
    });

    test('take commands on Node 24, and publish them to EventBridge', async (context) => {
      const { expect } = context;
      const env = { SLUICE_INSTANCE_ID: 'steered' };
      const { namespace, stack, call, apply, released, expectNoFault } = await given(
        context,
        'steered',
        env,
        node24,
      );
      const objects = manifests('red', 'steered');
      objects.at(-1).spec.strategy.canary.steps = steps(25, 'pause');
      const budget = {
        apiVersion: 'policy/v1',
        kind: 'PodDisruptionBudget',
        metadata: { name: 'other' },
        spec: {},
      };
      await apply([...objects, budget]);
      await released('red');
      await call('onManifestChange', 'POST', 'rollouts/web/image', { images: { web: 'shop/web:yellow' } });
      expect(await call('abort', 'POST', 'rollouts/web/abort', { revision: 2 })).toMatchObject({
        aborted: true,
      });
      await call('promote', 'POST', 'rollouts/web/retry');
      await call('promote', 'POST', 'rollouts/web/promote', { full: true });
      await released('yellow');
      await call('promote', 'POST', 'rollouts/web/restart');
      const evicted = ({ objectRef }) =>
        objectRef?.subresource === 'eviction' && objectRef.namespace === namespace;
      await waitFor('a pod to be evicted', () =>
        stack.sweepIfIdle().then(() => plane.auditEvents().some(evicted)),
      );
      const { items } = await call('onManifestChange', 'GET', 'checks');
      expect(items.find(({ name }) => name === 'rbac').state).toBe('ok');
      expect(stack.versions).toEqual(new Set(['v24']));
      expectNoFault();

      const isOurs = ({ detail }) => detail.namespace === namespace && detail.sender === CALLER;
      const event = await waitFor('an event', async () =>
        (await events.take()).map((body) => JSON.parse(body)).find(isOurs),
      );
      expect(event).toMatchObject({
        source: 'sluice',
        detail: { cluster: 'prod', name: 'web', revision: 2 },
      });
    });

    test("are turned away with a token for another cluster's name", async (context) => {
      const { stack } = await given(context, 'impostor', { SLUICE_CLUSTERS: 'impostor' });
      const reply = await stack.invoke(
        'abort',
        httpEvent('GET', '/clusters/impostor/namespaces/shop/rollouts'),
      );
      context
        .expect([reply.statusCode, reply.body])
        .toEqual([502, context.expect.stringContaining('HTTP 401')]);
      context.expect(eks.refusals).toContain('bad signature');
    });

    test.for([
      ['patch', 'pods', true],
      ['create', 'pods/eviction', true],
      ['watch', 'podtemplates', true],
      ['watch', 'replicasets.apps', true],
      ['watch', 'deployments.apps', true],
      ['patch', 'deployments.apps', true],
      ['update', 'rollouts.argoproj.io', true],
      ['patch', 'horizontalpodautoscalers.autoscaling', true],
      ['list', 'targetgroupbindings.elbv2.k8s.aws', true],
      ['get', 'secrets', false],
      ['create', 'pods/exec', false],
      ['get', 'services/proxy', false],
      ['delete', 'rollouts.argoproj.io', false],
      ['create', 'rolebindings.rbac.authorization.k8s.io', false],
      ['delete', 'customresourcedefinitions.apiextensions.k8s.io', false],
    ])('may %s %s: %s', async ([verb, target, allowed], { expect }) => {
      const [, resource, group, subresource] = /^(\w+)(?:\.(.+)|\/(.+))?$/.exec(target);
      const resourceAttributes = { namespace: 'shop', verb, group, resource, subresource };
      const { body } = await plane.cluster.send({
        method: 'POST',
        path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ spec: { groups: ['sluice'], resourceAttributes } }),
      });
      expect(JSON.parse(body).status.allowed).toBe(allowed);
    });
  });
