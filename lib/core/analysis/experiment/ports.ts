/** A router sends an experiment's share to the port on which it reaches the canary, so its Service needs that port. */
import * as z from 'zod';
import type { Experiment, ExperimentTemplate } from '../../api/experiment.ts';
import type { Canary, ExperimentStep } from '../../api/rollout.ts';
import type { KubeObject, Labels } from '../../kube/kube.ts';
import { listOf } from '../../kube/metadata.ts';
import { decoderOf } from '../../model/state.ts';
import { ROUTED } from '../marks.ts';

const routed = z.object({
  /** Those with a weight. */
  templates: z.array(z.string()),
  /** The canary's Service. */
  service: z.string().optional(),
  /** With Istio subsets, the Service is this rule's host. */
  destinationRule: z.string().optional(),
  istio: z.boolean().optional(),
  alb: z.boolean().optional(),
});

export type Routed = z.infer<typeof routed>;

interface ServicePort {
  name?: string;
  protocol?: string;
  appProtocol?: string;
  port: number;
  targetPort?: number | string;
  nodePort?: number;
}

interface ContainerPort {
  name?: string;
  containerPort: number;
  protocol?: string;
}

export interface ModelService extends KubeObject {
  spec?: { type?: string; ports?: ServicePort[] };
}

/** An Experiment, and the Services on which a router reaches its Rollout's canary. */
export interface Modelled {
  experiment: Experiment;
  models?: readonly ModelService[];
}

const routedIn = decoderOf(routed);

export const routedOf = ({ metadata }: Experiment): Routed | undefined =>
  routedIn(metadata.annotations?.[ROUTED]);

/** The annotation by which a Rollout tells its Experiment how requests will come. */
export function routedMarkOf({ templates }: ExperimentStep, canary: Canary = {}): Labels {
  const { istio, alb } = canary.trafficRouting ?? {};
  const mark: Routed = {
    templates: templates.filter(({ weight }) => weight !== undefined).map(({ name }) => name),
    service: canary.pingPong?.pongService ?? canary.canaryService,
    destinationRule: istio?.destinationRule?.name,
    istio: istio && true,
    alb: alb && true,
  };
  return { [ROUTED]: JSON.stringify(mark) };
}

const modelsFor = (
  { experiment, models = [] }: Modelled,
  { name }: ExperimentTemplate,
): readonly ModelService[] => (routedOf(experiment)?.templates.includes(name) ? models : []);

function distinct(ports: readonly ServicePort[]): ServicePort[] {
  const keys = ports.map(({ port, protocol = 'TCP' }) => `${port}/${protocol}`);
  return ports.filter((_, at) => keys.indexOf(keys[at] ?? '') === at);
}

/** The canary Service's ports, then those that the containers declare, on which an analysis may call. */
export function portsOf(input: Modelled, template: ExperimentTemplate): ServicePort[] {
  const containers: readonly { name: string; ports?: ContainerPort[] }[] =
    template.template.spec?.containers ?? [];
  const declared = containers
    .flatMap((container) => container.ports ?? [])
    .map(({ name, containerPort: port, protocol }) => ({ name, protocol, port, targetPort: port }));
  const copied = distinct(modelsFor(input, template).flatMap(({ spec }) => listOf(spec?.ports))).map(
    ({ nodePort: _, ...port }) => port,
  );
  // An Istio destination may leave its port out, which finds the right one only while its Service has no other.
  if (copied.length === 1 && routedOf(input.experiment)?.istio) return copied;
  return distinct([...copied, ...declared]).map((port, at, all) => {
    // A Service with several ports must give each a name of its own.
    const named = port.name && all.findIndex(({ name }) => name === port.name) === at;
    return named || all.length === 1 ? port : { ...port, name: `port-${at}` };
  });
}

/** An ALB takes a group's protocol and health check from its Service, and with `instance` targets needs a node port. */
export function balancerSettingsOf(
  input: Modelled,
  template: ExperimentTemplate,
): { annotations?: Labels; type?: string } {
  const [model] = routedOf(input.experiment)?.alb ? modelsFor(input, template) : [];
  const settings = Object.entries(model?.metadata.annotations ?? {}).filter(([key]) =>
    key.startsWith('alb.ingress.kubernetes.io/'),
  );
  const onNodes = ['NodePort', 'LoadBalancer'].includes(model?.spec?.type ?? '');
  return { annotations: Object.fromEntries(settings), ...(onNodes && { type: 'NodePort' }) };
}
