/** What the AWS Load Balancer Controller asks of ELB for an Ingress, or for a Service of type LoadBalancer. */
import { createHash } from 'node:crypto';
import { arnOf, type GroupSpec, type Rule } from './elb.ts';

const ALB = 'alb.ingress.kubernetes.io/';
const NLB = 'service.beta.kubernetes.io/aws-load-balancer-';

export interface BoundGroup extends GroupSpec {
  serviceRef: { name: string; port: number | string };
}

/** One load balancer. */
export interface Stack {
  /** Those that the controller puts on each TargetGroupBinding. */
  labels: Record<string, string>;
  groups: BoundGroup[];
  rules: Rule[];
}

const labelsOf = (prefix: string, { namespace, name }) => ({
  [`${prefix}.k8s.aws/stack-namespace`]: namespace,
  [`${prefix}.k8s.aws/stack-name`]: name,
});

/** A Service that is made again gets a new group, and so does one whose target type changes. */
function groupOf({ metadata }, port: number | string, spec: Omit<GroupSpec, 'name'>): BoundGroup {
  const digest = createHash('sha256').update(`${spec.resource} ${metadata.uid} ${spec.targetType}`);
  const parts = [metadata.namespace, metadata.name].map((part) => part.replaceAll('-', '').slice(0, 8));
  const name = ['k8s', ...parts, digest.digest('hex').slice(0, 10)].join('-');
  return { ...spec, name, serviceRef: { name: metadata.name, port } };
}

/** The controller is written in Go, which reads the keys of JSON in any case. */
const parsed = (text = 'null') => JSON.parse(text.replace(/"\w+"\s*:/g, (key) => key.toLowerCase()));

function albGroupOf(ingress, service, port: number | string) {
  const { namespace, name, annotations } = ingress.metadata;
  // The Service's annotations win.
  const noted = (key: string) => service.metadata.annotations?.[ALB + key] ?? annotations?.[ALB + key];
  return groupOf(service, port, {
    targetType: noted('target-type') ?? 'instance',
    network: false,
    intervalSeconds: Number(noted('healthcheck-interval-seconds') ?? 15),
    healthyThreshold: Number(noted('healthy-threshold-count') ?? 2),
    resource: `${namespace}/${name}-${service.metadata.name}:${port}`,
  });
}

export const isAlb = ({ metadata, spec }) =>
  (metadata.annotations?.['kubernetes.io/ingress.class'] ?? spec.ingressClassName) === 'alb';

/** Undefined if an action names a Service that is missing: the controller then leaves the balancer as it was. */
export function albStackOf(ingress, serviceNamed: (name: string) => unknown): Stack | undefined {
  const { metadata, spec } = ingress;
  const paths = (spec.rules ?? []).flatMap(({ http }) => http?.paths ?? []);
  const stack: Stack = { labels: labelsOf('ingress', metadata), groups: [], rules: [] };
  for (const { service: backend } of [
    ...paths.map((path) => path.backend),
    spec.defaultBackend ?? [],
  ].flat()) {
    const noted = (kind: string) => parsed(metadata.annotations?.[`${ALB}${kind}.${backend.name}`]);
    const legs =
      backend.port.name === 'use-annotation'
        ? (noted('actions')?.forwardconfig?.targetgroups ?? [])
        : [{ servicename: backend.name, serviceport: backend.port.number ?? backend.port.name }];
    const weights = {};
    for (const { servicename, serviceport, weight = 1 } of legs) {
      const service = serviceNamed(servicename);
      if (!service && legs.length > 1) return undefined;
      // A rule with no action, or whose only Service is missing, answers 503.
      if (!service) continue;
      const group = albGroupOf(ingress, service, Number(serviceport) || serviceport);
      stack.groups.push(group);
      weights[arnOf(group.name)] = weight;
    }
    const headers = (noted('conditions') ?? [])
      .flatMap(({ httpheaderconfig }) => httpheaderconfig ?? [])
      .map(({ httpheadername, values }) => ({ HttpHeaderName: httpheadername, Values: values }));
    stack.rules.push({ name: backend.name, weights, headers });
  }
  return stack;
}

export function nlbStackOf(service): Stack | undefined {
  const { metadata, spec } = service;
  const noted = (key: string) => metadata.annotations?.[NLB + key];
  const claimed = spec.loadBalancerClass
    ? spec.loadBalancerClass === 'service.k8s.aws/nlb'
    : noted('type') === 'nlb-ip' || (noted('type') === 'external' && noted('nlb-target-type'));
  if (!claimed) return undefined;
  const groups = spec.ports.map(({ port }) =>
    groupOf(service, port, {
      targetType: noted('type') === 'nlb-ip' ? 'ip' : (noted('nlb-target-type') ?? 'instance'),
      network: true,
      intervalSeconds: Number(noted('healthcheck-interval') ?? 10),
      healthyThreshold: Number(noted('healthcheck-healthy-threshold') ?? 3),
      resource: `${metadata.namespace}/${metadata.name}:${port}`,
    }),
  );
  const rules = groups.map(({ name }) => ({
    name: metadata.name,
    weights: { [arnOf(name)]: 1 },
    headers: [],
  }));
  return { labels: labelsOf('service', metadata), groups, rules };
}
