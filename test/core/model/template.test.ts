import { expect, test } from 'vitest';
import { hashOf, sameTemplate, templateOf } from '../../../lib/core/model/template.ts';
import { POD_SPECS, replicaSetOf, templateWith } from './templates.ts';

const HASH = 'rollouts-pod-template-hash';
const withContainer = (fields) =>
  templateWith({ containers: [{ ...POD_SPECS.plain.containers[0], ...fields }] });
const withPod = (fields) => templateWith({ ...POD_SPECS.plain, ...fields });

test('hashes never change, because a new one would restart every pod', () => {
  const hashes = Object.entries(POD_SPECS).map(([name, spec]) => `${hashOf(templateWith(spec))} ${name}`);
  expect(hashes.join('\n')).toMatchInlineSnapshot(`
    "ngf8clbmsl plain
    z56wfhwrn9 images
    sdbdcmbkg7 ports
    pjnfqs46cb host network
    dndh7svw58 probes
    7n9p7pxhjt quantities
    kk7px9vn6m limits alone
    tq895z2msb environment
    dbqhmnc4p6 empty and false
    pk4c8lwmkf service account
    pk4c8lwmkf old service account
    2h4k2cwb4n spreading
    s22j898jwr volume with no source
    czhzf2qdgc secret
    xm8ljjp886 configMap
    z2c28gp9wn hostPath
    fvrk6nk2j4 claim
    l76f8ht54j downwardAPI
    dhbddbwjrh projected
    q4n2pl5xww ephemeral
    wc6pgcpdbf csi
    dw7s8j7tvl azureDisk
    lxfzcfvm4w iscsi
    cgwwh8gj4t rbd"
  `);
});

test('the order of keys makes no difference', () => {
  const reversed = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
  const template = templateWith(POD_SPECS.probes);
  expect(hashOf(JSON.parse(JSON.stringify(template), reversed))).toBe(hashOf(template));
});

test('templates that would run differently all differ', () => {
  const spread = (labelSelector) => withPod({ topologySpreadConstraints: [{ maxSkew: 1, labelSelector }] });
  const templates = [
    withPod({}),
    withContainer({ image: 'shop/web:yellow' }),
    withContainer({ imagePullPolicy: 'Always' }),
    withContainer({ args: ['a', 'b'] }),
    withContainer({ args: ['b', 'a'] }),
    withContainer({ args: [''] }),
    withContainer({ securityContext: { runAsUser: 0 } }),
    withContainer({ securityContext: { allowPrivilegeEscalation: false } }),
    withContainer({ resources: { limits: { memory: '1G' } } }),
    withContainer({ resources: { limits: { memory: '1Gi' } } }),
    withContainer({ resources: { limits: { memory: 0 } } }),
    withContainer({ future: true }),
    withPod({ terminationGracePeriodSeconds: 0 }),
    withPod({ automountServiceAccountToken: false }),
    withPod({ nodeSelector: { spot: '' } }),
    spread(undefined),
    spread({}),
    { ...withPod({}), metadata: { labels: { app: 'web' }, annotations: { restarted: '' } } },
  ];
  expect(new Set(templates.map(hashOf)).size).toBe(templates.length);
  expect(templates.filter((template) => sameTemplate(template, replicaSetOf(templates[0])))).toHaveLength(1);
});

test('what Argo adds to a ReplicaSet is not part of its template', () => {
  const term = {
    topologyKey: 'kubernetes.io/hostname',
    labelSelector: { matchExpressions: [{ key: HASH, operator: 'In', values: ['stable'] }] },
  };
  const made = withPod({
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
  });
  Object.assign(made.metadata.labels, { [HASH]: '5f7d8', role: 'canary' });
  const annotations = { 'rollout.argoproj.io/ephemeral-metadata': '{"labels":{"role":"canary"}}' };
  const replicaSet = replicaSetOf(made, { labels: made.metadata.labels, annotations });
  expect(sameTemplate(withPod({}), replicaSet)).toBe(true);
  expect(templateOf(replicaSet)).toEqual({ metadata: { labels: { app: 'web' } }, spec: POD_SPECS.plain });
});

test('a ReplicaSet that a webhook has changed is still known by its label', () => {
  const labels = { [HASH]: hashOf(withPod({})) };
  expect(
    sameTemplate(withPod({}), replicaSetOf(withContainer({ image: 'mirror.test/web' }), { labels })),
  ).toBe(true);
});
