/**
 * One form for all the ways of writing the same pod template, before and after the API server has filled it in.
 * Defaults are taken out, not put in, so a template's hash stays the same when Kubernetes gains one.
 * Hashes come from this form: a change here must leave existing ones as they are.
 */
import { type Fields, isFields } from '../kube/fields.ts';
import { millisOf } from '../kube/quantity.ts';

const CONTAINER = { terminationMessagePath: '/dev/termination-log', terminationMessagePolicy: 'File' };
const PROBE = { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 };
const FILES = { defaultMode: 0o644 };

/** By the name of the field that holds the object, or the list of them. */
const DEFAULTS = new Map<string, Fields>(
  Object.entries({
    spec: {
      dnsPolicy: 'ClusterFirst',
      restartPolicy: 'Always',
      schedulerName: 'default-scheduler',
      terminationGracePeriodSeconds: 30,
      volumeMode: 'Filesystem',
    },
    containers: CONTAINER,
    initContainers: CONTAINER,
    ports: { protocol: 'TCP' },
    livenessProbe: PROBE,
    readinessProbe: PROBE,
    startupProbe: PROBE,
    httpGet: { path: '/', scheme: 'HTTP' },
    fieldRef: { apiVersion: 'v1' },
    fileKeyRef: { optional: false },
    resourceFieldRef: { divisor: '0m' },
    secret: FILES,
    configMap: FILES,
    downwardAPI: FILES,
    projected: FILES,
    serviceAccountToken: { expirationSeconds: 3600 },
    azureDisk: { cachingMode: 'ReadWrite', fsType: 'ext4', kind: 'Shared' },
    iscsi: { iscsiInterface: 'default' },
    rbd: { pool: 'rbd', user: 'admin', keyring: '/etc/ceph/keyring' },
    scaleIO: { storageMode: 'ThinProvisioned', fsType: 'xfs' },
  }),
);

/** Go drops these when they are false or 0. Elsewhere, as in `runAsUser: 0`, that differs from absent. */
const ZERO_IS_ABSENT = new Set([
  ...['hostNetwork', 'hostPID', 'hostIPC', 'stdin', 'stdinOnce', 'tty', 'readOnly', 'hostPort', 'partition'],
  ...['chapAuthDiscovery', 'chapAuthSession', 'sslEnabled', 'initialDelaySeconds', ...Object.keys(PROBE)],
]);
/** An empty selector selects everything, and an empty storage class is not the default one. */
const EMPTY_IS_PRESENT = new Set(['labelSelector', 'namespaceSelector', 'selector', 'storageClassName']);
/** Their keys are the user's, so no rule about field names applies inside. */
const TEXT_MAPS = new Set([
  'labels',
  'annotations',
  'nodeSelector',
  'matchLabels',
  'volumeAttributes',
  'options',
]);
const QUANTITY_MAPS = new Set(['requests', 'limits', 'overhead']);
const QUANTITIES = new Set(['sizeLimit', 'divisor']);

function quantityOf(value: unknown): unknown {
  const millis = typeof value === 'string' || typeof value === 'number' ? millisOf(value) : undefined;
  return millis === undefined ? value : `${millis}m`;
}

function pullPolicyOf(image: unknown): string {
  const [name = '', digest] = String(image).split('@');
  const tag = /:([^:/]+)$/.exec(name)?.[1] ?? (digest ? '' : 'latest');
  return tag === 'latest' ? 'Always' : 'IfNotPresent';
}

function defaultOf(holder: string, fields: Fields, key: string): unknown {
  if (key === 'imagePullPolicy') return pullPolicyOf(fields.image);
  if (key === 'pullPolicy' && holder === 'image') return pullPolicyOf(fields.reference);
  return DEFAULTS.get(holder)?.[key];
}

function isAbsent(key: string, value: unknown): boolean {
  if (value === null || value === undefined) return true;
  if (value === false || value === 0) return ZERO_IS_ABSENT.has(key);
  const empty = value === '' || (typeof value === 'object' && Object.keys(value).length === 0);
  return empty && !EMPTY_IS_PRESENT.has(key);
}

/** `holder` is the name of the field that holds the value. Keys come out sorted. */
export function normalOf(value: unknown, holder = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => normalOf(item, holder));
  if (!isFields(value)) return QUANTITIES.has(holder) ? quantityOf(value) : value;
  const entries: [string, unknown][] = [];
  for (const key of Object.keys(value).sort()) {
    if (TEXT_MAPS.has(holder)) entries.push([key, value[key] ?? '']);
    else if (QUANTITY_MAPS.has(holder)) entries.push([key, quantityOf(value[key] ?? 0)]);
    else {
      const field = normalOf(value[key], key);
      if (!isAbsent(key, field) && field !== defaultOf(holder, value, key)) entries.push([key, field]);
    }
  }
  return Object.fromEntries(entries);
}
