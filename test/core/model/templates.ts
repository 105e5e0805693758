// Pod specs that between them draw out the API server's defaults, and the ways in which it rewrites values.

const web = (fields, rest) => ({ containers: [{ name: 'web', image: 'shop/web:red', ...fields }], ...rest });
const volume = (source) => web({}, { volumes: [{ name: 'data', ...source }] });
const NAME = { fieldPath: 'metadata.name' };
const CPU = { containerName: 'web', resource: 'limits.cpu' };
const DIGEST = `@sha256:${'a'.repeat(64)}`;

export const POD_SPECS = {
  plain: web(),
  images: {
    containers: ['web', 'web:latest', 'host.test:5000/web', `web${DIGEST}`, `web:latest${DIGEST}`].map(
      (image, index) => ({ name: `c${index}`, image }),
    ),
    initContainers: [{ name: 'side', image: 'side:1', restartPolicy: 'Always' }],
  },
  ports: web({ ports: [{ containerPort: 80 }, { containerPort: 53, protocol: 'UDP', hostPort: 0 }] }),
  'host network': web({ ports: [{ containerPort: 80 }] }, { hostNetwork: true }),
  probes: web({
    livenessProbe: { httpGet: { port: 80 }, initialDelaySeconds: 0, timeoutSeconds: 0 },
    readinessProbe: { grpc: { port: 80 } },
    startupProbe: { tcpSocket: { port: 80 }, periodSeconds: 10 },
    lifecycle: { preStop: { httpGet: { port: 80 } }, postStart: { sleep: { seconds: 1 } } },
  }),
  quantities: web(
    {
      resources: {
        requests: { cpu: 0.5, memory: '1024Mi', 'ephemeral-storage': '1e9' },
        limits: { cpu: '1.0001', memory: '1.5Gi' },
      },
    },
    { overhead: { cpu: '1000m' }, volumes: [{ name: 'data', emptyDir: { sizeLimit: '2048Ki' } }] },
  ),
  'limits alone': web({ resources: { limits: { cpu: 1 } } }, { resources: { limits: { cpu: 2 } } }),
  environment: web({
    env: [
      { name: 'A', value: '' },
      { name: 'B', valueFrom: { fieldRef: NAME } },
      { name: 'C', valueFrom: { resourceFieldRef: CPU } },
      { name: 'D', valueFrom: { secretKeyRef: { name: 'x', key: 'y', optional: false } } },
    ],
    envFrom: [{ configMapRef: { name: 'x' }, prefix: '' }],
  }),
  'empty and false': web(
    { args: [], tty: false, securityContext: { runAsUser: 0, privileged: false }, workingDir: '' },
    { hostPID: false, nodeSelector: {}, tolerations: [], affinity: {}, automountServiceAccountToken: false },
  ),
  'service account': web({}, { serviceAccountName: 'web' }),
  'old service account': web({}, { serviceAccount: 'web' }),
  spreading: web(
    {},
    {
      tolerations: [{ operator: 'Exists' }],
      topologySpreadConstraints: [
        { maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'DoNotSchedule', labelSelector: {} },
      ],
    },
  ),
  'volume with no source': volume({}),
  secret: volume({ secret: { secretName: 'x' } }),
  configMap: volume({ configMap: { name: 'x' } }),
  hostPath: volume({ hostPath: { path: '/data' } }),
  claim: volume({ persistentVolumeClaim: { claimName: 'x', readOnly: false } }),
  downwardAPI: volume({
    downwardAPI: {
      items: [
        { path: 'a', fieldRef: NAME },
        { path: 'b', resourceFieldRef: CPU },
      ],
    },
  }),
  projected: volume({
    projected: { sources: [{ serviceAccountToken: { path: 'a' } }, { configMap: { name: 'x' } }] },
  }),
  ephemeral: volume({
    ephemeral: {
      volumeClaimTemplate: {
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } } },
      },
    },
  }),
  csi: volume({ csi: { driver: 'x.test', volumeAttributes: { empty: '' } } }),
  azureDisk: volume({ azureDisk: { diskName: 'x', diskURI: 'https://x.test/x' } }),
  iscsi: volume({ iscsi: { targetPortal: 'x.test', iqn: 'iqn.2001-04.test.x:y', lun: 0 } }),
  rbd: volume({ rbd: { monitors: ['x.test'], image: 'x' } }),
};

export const templateWith = (spec) => ({
  metadata: { labels: { app: 'web' }, creationTimestamp: null },
  spec,
});

/** With no hash label, as if another controller had hashed it its own way. */
export const replicaSetOf = (template, metadata = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'ReplicaSet',
  metadata: { name: 'web', ...metadata },
  spec: { replicas: 0, selector: { matchLabels: { app: 'web' } }, template },
});
