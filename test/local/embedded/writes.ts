import { expect } from 'vitest';
import { KINDS, refOf } from '../../../lib/core/kube/kube.ts';
import { replicaSet, rollout, route, service } from './objects.ts';

const CONFLICT = { conflict: true };

export function writePromises(promise) {
  promise(
    'a new object gets a uid, a version, generation 1 and no status of its own',
    async ({ cluster, namespace }) => {
      const created = await cluster.create({ ...rollout(namespace), status: { phase: 'Healthy' } });
      expect(created.metadata).toMatchObject({
        uid: expect.stringMatching(/^[0-9a-f-]{36}$/),
        resourceVersion: expect.stringMatching(/^\d+$/),
        creationTimestamp: expect.stringMatching(/:\d\dZ$/),
        generation: 1,
      });
      expect(created.status).toBeUndefined();
      expect(await cluster.get(refOf(created))).toEqual(created);
    },
  );

  promise(
    'a second create is a conflict, and a name used again has a new uid',
    async ({ cluster, namespace }) => {
      const first = await cluster.create(route(namespace));
      await expect(cluster.create(route(namespace))).rejects.toMatchObject({ status: 409, ...CONFLICT });
      await cluster.delete(refOf(first));
      expect((await cluster.create(route(namespace))).metadata.uid).not.toBe(first.metadata.uid);
    },
  );

  promise(
    "a patch's test passes on any text, however the server escapes it",
    async ({ cluster, namespace }) => {
      const annotations = { cause: 'a && b <c> \u2028 é "d"\n' };
      for (const object of [replicaSet(namespace), rollout(namespace)]) {
        const created = await cluster.create({ ...object, metadata: { ...object.metadata, annotations } });
        const patched = await cluster.patch(refOf(created), [
          { op: 'test', path: '/metadata/annotations', value: created.metadata.annotations },
          { op: 'test', path: '/spec', value: created.spec },
          { op: 'add', path: '/metadata/annotations/seen', value: 'yes' },
        ]);
        expect(patched.metadata.annotations).toMatchObject({ ...annotations, seen: 'yes' });
      }
    },
  );

  promise('a missing object or kind reads as nothing', async ({ cluster, namespace }) => {
    const unknown = { apiVersion: 'example.test/v1', kind: 'Unknown', namespace };
    expect(await cluster.get(refOf(route(namespace)))).toBeUndefined();
    expect(await cluster.get({ ...unknown, name: 'web' })).toBeUndefined();
    expect(await cluster.list(unknown)).toEqual([]);
  });

  promise(
    'an update from a stale version, or of a deleted object, is a conflict',
    async ({ cluster, namespace }) => {
      const stale = await cluster.create(route(namespace));
      const fresh = await cluster.update({ ...stale, spec: { hosts: ['new'] } });
      await expect(cluster.update(stale)).rejects.toMatchObject({ status: 409, ...CONFLICT });
      await expect(cluster.update(stale, { subresource: 'status' })).rejects.toMatchObject(CONFLICT);
      const { resourceVersion } = stale.metadata;
      await expect(cluster.patch(refOf(stale), { metadata: { resourceVersion } })).rejects.toMatchObject(
        CONFLICT,
      );
      await cluster.delete(refOf(fresh));
      await expect(cluster.update(fresh)).rejects.toMatchObject(CONFLICT);
      await expect(cluster.patch(refOf(fresh), {})).rejects.toMatchObject({ status: 404, ...CONFLICT });
    },
  );

  promise('a write that changes nothing keeps the version', async ({ cluster, namespace }) => {
    for (const object of [rollout(namespace), service(namespace)]) {
      const created = await cluster.create(object);
      const emptied = { ...created, metadata: { ...created.metadata, annotations: {} } };
      expect(await cluster.update(emptied, { fieldManager: 'other' })).toEqual(created);
      expect(await cluster.patch(refOf(created), { spec: object.spec })).toEqual(created);
    }
  });

  promise('generation follows the spec, not metadata or status', async ({ cluster, namespace }) => {
    for (const object of [rollout(namespace), replicaSet(namespace)]) {
      const ref = refOf(await cluster.create(object));
      await cluster.patch(ref, { metadata: { annotations: { a: 'b' }, labels: { a: 'b' } } });
      const { metadata } = await cluster.patch(ref, { status: { replicas: 1 } }, { subresource: 'status' });
      expect(metadata.generation).toBe(1);
      expect((await cluster.patch(ref, { spec: { minReadySeconds: 3 } })).metadata.generation).toBe(2);
    }
    expect((await cluster.create(service(namespace))).metadata.generation).toBeUndefined();
  });

  promise(
    'status is written only through its subresource, which writes nothing else',
    async ({ cluster, namespace }) => {
      const ref = refOf(await cluster.create(rollout(namespace)));
      const both = {
        metadata: { annotations: { a: 'b' } },
        spec: { replicas: 9 },
        status: { phase: 'Paused' },
      };
      const viaStatus = await cluster.patch(ref, both, { subresource: 'status' });
      expect(viaStatus).toMatchObject({ spec: { replicas: 2 }, status: { phase: 'Paused' } });
      expect(viaStatus.metadata.annotations).toBeUndefined();
      const viaObject = await cluster.patch(ref, { ...both, status: { phase: 'Healthy' } });
      expect(viaObject).toMatchObject(both);
    },
  );

  promise("an AnalysisRun's status is an ordinary field", async ({ cluster, namespace }) => {
    const metric = { name: 'up', provider: { web: { url: 'http://metrics.example.test' } } };
    const run = { ...KINDS.analysisRun, metadata: { name: 'web', namespace }, spec: { metrics: [metric] } };
    const ref = refOf(await cluster.create(run));
    const patch = { status: { phase: 'Running' } };
    expect(await cluster.patch(ref, patch)).toMatchObject({ ...patch, metadata: { generation: 2 } });
    await expect(cluster.patch(ref, patch, { subresource: 'status' })).rejects.toMatchObject({ status: 404 });
  });

  promise('an autoscaler reads and writes a Rollout through scale', async ({ cluster, namespace }) => {
    const ref = refOf(await cluster.create(rollout(namespace)));
    await cluster.patch(ref, { status: { HPAReplicas: 2, selector: 'app=web' } }, { subresource: 'status' });
    const scale = await cluster.patch(ref, { spec: { replicas: 7 } }, { subresource: 'scale' });
    expect(scale).toMatchObject({
      kind: 'Scale',
      spec: { replicas: 7 },
      status: { replicas: 2, selector: 'app=web' },
    });
    expect(await cluster.get(ref)).toMatchObject({ metadata: { generation: 2 }, spec: { replicas: 7 } });
  });

  promise(
    'a JSON Patch applies whole, with escaped keys and list positions',
    async ({ cluster, namespace }) => {
      const created = await cluster.create(
        route(namespace, { annotations: { 'sluice/epoch': '1', gone: 'x' } }),
      );
      const patched = await cluster.patch(refOf(created), [
        { op: 'test', path: '/metadata/annotations', value: { gone: 'x', 'sluice/epoch': '1' } },
        { op: 'test', path: '/metadata/labels', value: null },
        { op: 'replace', path: '/metadata/annotations/sluice~1epoch', value: '2' },
        { op: 'remove', path: '/metadata/annotations/gone' },
        { op: 'add', path: '/spec/hosts/-', value: 'last' },
        { op: 'add', path: '/spec/hosts/0', value: 'first' },
        { op: 'replace', path: '/spec/hosts/1', value: 'middle' },
        { op: 'replace', path: '/spec/absent', value: 1 },
      ]);
      expect(patched.metadata.annotations).toEqual({ 'sluice/epoch': '2' });
      expect(patched.spec).toEqual({ hosts: ['first', 'middle', 'last'], absent: 1 });
    },
  );

  promise('a failed test is a conflict, and nothing of its patch applies', async ({ cluster, namespace }) => {
    for (const object of [rollout(namespace), replicaSet(namespace)]) {
      const ref = refOf(await cluster.create(object));
      for (const path of ['/spec/replicas', '/spec/absent', '/metadata/annotations/sluice~1epoch']) {
        const patch = [
          { op: 'add', path: '/spec/minReadySeconds', value: 3 },
          { op: 'test', path, value: 99 },
        ];
        await expect(cluster.patch(ref, patch)).rejects.toMatchObject({ status: 422, ...CONFLICT });
      }
      expect((await cluster.get(ref)).spec.minReadySeconds).toBeUndefined();
    }
  });

  promise('an invalid result is no conflict, though its test passed', async ({ cluster, namespace }) => {
    const ref = refOf(await cluster.create(replicaSet(namespace)));
    const faults = [
      ['/spec/replicas', -1, 'spec.replicas'],
      ['/spec/selector/matchLabels', { app: 'other' }, 'spec.selector'],
      ['/spec/template/metadata/labels', { app: 'other' }, 'spec.template.metadata.labels'],
      ['/metadata/labels', { app: 'x'.repeat(64) }, 'metadata.labels'],
      ['/metadata/annotations', { big: 'x'.repeat(300_000) }, 'metadata.annotations'],
    ];
    for (const [path, value, field] of faults) {
      const patch = [
        { op: 'test', path: '/spec/replicas', value: 0 },
        { op: 'add', path, value },
      ];
      const message = expect.stringContaining(field);
      await expect(cluster.patch(ref, patch)).rejects.toMatchObject({
        status: 422,
        conflict: false,
        message,
      });
    }
  });

  promise(
    'a merge patch merges maps, replaces lists and removes with null',
    async ({ cluster, namespace }) => {
      const ref = refOf(
        await cluster.create(route(namespace, {}, { hosts: ['a', 'b'], map: { x: 1, y: 2 } })),
      );
      const { spec } = await cluster.patch(ref, { spec: { hosts: ['c'], map: { x: null, z: 3 } } });
      expect(spec).toEqual({ hosts: ['c'], map: { y: 2, z: 3 } });
    },
  );

  promise(
    "applying again drops the fields left out, and keeps other writers'",
    async ({ cluster, namespace }) => {
      const first = route(namespace, { annotations: { old: 'x' } }, { hosts: ['web'], old: true });
      const ref = refOf(await cluster.apply(first));
      await cluster.patch(
        ref,
        { metadata: { annotations: { 'sluice/state': '{}' } } },
        { fieldManager: 'other' },
      );
      const applied = await cluster.apply(route(namespace));
      expect(applied.spec).toEqual({ hosts: ['web'] });
      expect(applied.metadata.annotations).toEqual({ 'sluice/state': '{}' });
      expect(await cluster.apply(route(namespace))).toEqual(applied);
    },
  );

  promise(
    'an apply that names a version creates what is absent, and spares what differs',
    async ({ cluster, namespace }) => {
      const versioned = route(namespace, { resourceVersion: '1' });
      await cluster.apply(versioned);
      await expect(cluster.apply(versioned)).rejects.toMatchObject(CONFLICT);
    },
  );

  promise('a dry run answers and validates, and stores nothing', async ({ cluster, namespace }) => {
    const dryRun = { dryRun: true };
    expect((await cluster.apply(service(namespace), dryRun)).spec.type).toBe('ClusterIP');
    await expect(cluster.create(replicaSet(namespace, { replicas: -1 }), dryRun)).rejects.toMatchObject({
      status: 422,
    });
    const created = await cluster.create(service(namespace));
    const { spec } = await cluster.patch(refOf(created), { spec: { selector: { app: 'new' } } }, dryRun);
    expect(spec.selector).toEqual({ app: 'new' });
    expect(await cluster.get(refOf(created))).toEqual(created);
  });

  promise('managedFields name who wrote what', async ({ cluster, namespace }) => {
    const ref = refOf(await cluster.create(service(namespace)));
    const { metadata } = await cluster.patch(
      ref,
      { spec: { selector: { app: 'new' } } },
      { fieldManager: 'gitops' },
    );
    expect(metadata.managedFields.map(({ manager }) => manager).sort()).toEqual(['gitops', 'sluice']);
    expect(metadata.managedFields.find(({ manager }) => manager === 'gitops')).toMatchObject({
      operation: 'Update',
      time: expect.stringMatching(/:\d\dZ$/),
      fieldsV1: { 'f:spec': { 'f:selector': {} } },
    });
  });

  promise('a delete holds to its preconditions', async ({ cluster, namespace }) => {
    const created = await cluster.create(route(namespace));
    const [ref, { uid, resourceVersion }] = [refOf(created), created.metadata];
    await expect(cluster.delete(ref, { uid: 'other', resourceVersion })).rejects.toMatchObject(CONFLICT);
    await expect(cluster.delete(ref, { uid, resourceVersion: '1' })).rejects.toMatchObject(CONFLICT);
    await cluster.delete(ref, { uid, resourceVersion });
    await expect(cluster.delete(ref)).rejects.toMatchObject({ status: 404, ...CONFLICT });
  });

  promise('a finalizer holds a deleted object until it is removed', async ({ cluster, namespace }) => {
    const ref = refOf(await cluster.create(route(namespace, { finalizers: ['example.test/hold'] })));
    await cluster.delete(ref);
    expect((await cluster.get(ref)).metadata).toMatchObject({
      deletionTimestamp: expect.any(String),
      generation: 2,
    });
    await cluster.patch(ref, { metadata: { finalizers: null } });
    expect(await cluster.get(ref)).toBeUndefined();
  });

  promise("a ReplicaSet's template gains defaults", async ({ cluster, namespace }) => {
    const sent = replicaSet(namespace, { minReadySeconds: 0 });
    const probe = { httpGet: { port: 80 } };
    sent.spec.template.metadata.annotations = {};
    sent.spec.template.spec.containers.push({
      name: 'side',
      image: 'side',
      ports: [{ containerPort: 80 }],
      readinessProbe: probe,
    });
    const { spec } = await cluster.create(sent);
    const common = {
      resources: {},
      terminationMessagePath: '/dev/termination-log',
      terminationMessagePolicy: 'File',
    };
    const timing = { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 };
    expect(spec.minReadySeconds).toBeUndefined();
    expect(spec.template).toEqual({
      metadata: { labels: { app: 'web' } },
      spec: {
        containers: [
          { ...common, name: 'web', image: 'shop/web:red', imagePullPolicy: 'IfNotPresent' },
          {
            ...common,
            ...{ name: 'side', image: 'side', imagePullPolicy: 'Always' },
            ports: [{ containerPort: 80, protocol: 'TCP' }],
            readinessProbe: { ...timing, httpGet: { port: 80, path: '/', scheme: 'HTTP' } },
          },
        ],
        ...{ restartPolicy: 'Always', terminationGracePeriodSeconds: 30, dnsPolicy: 'ClusterFirst' },
        ...{ securityContext: {}, schedulerName: 'default-scheduler' },
      },
    });
  });

  promise('an object is one and the same in every version of its API', async ({ cluster, namespace }) => {
    const created = await cluster.create(route(namespace));
    const apiVersion = 'networking.istio.io/v1';
    const read = await cluster.get({ ...refOf(created), apiVersion });
    expect(read).toMatchObject({ apiVersion, metadata: { uid: created.metadata.uid } });
    await cluster.update({ ...read, spec: { hosts: ['new'] } });
    expect((await cluster.get(refOf(created))).spec).toEqual({ hosts: ['new'] });
  });
}
