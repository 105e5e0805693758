/** Draws what the cluster refuses, or undoes, for good. */
import type { Random } from '../support/random.ts';
import type { Shape } from './specs.ts';

/** A whole kind, or one object. A ReplicaSet is named by its colour. */
export interface Subject {
  kind: string;
  name?: string;
}

export interface Refusal extends Subject {
  methods: string[];
  status: 403 | 500;
}

export interface Webhook extends Subject {
  /** Such as `spec.replicas`. */
  field: string;
}

const WRITES = ['POST', 'PUT', 'PATCH', 'DELETE'];
const METHODS = [WRITES, WRITES, ['PUT', 'PATCH'], ['POST'], ['DELETE'], ['GET'], ['GET', ...WRITES]];
const OTHER_KINDS = [
  'Pod',
  'Rollout',
  'AnalysisRun',
  'AnalysisTemplate',
  'Experiment',
  'Event',
  'Lease',
  'Deployment',
];

export function refusalOf(random: Random, shape: Shape, colour: string): Refusal {
  const { kind, metadata } = random.pick([...shape.objects, ...shape.objects.slice(-1)]);
  const subject = random.pick<Subject>([
    { kind },
    { kind, name: metadata.name },
    { kind: 'ReplicaSet' },
    { kind: 'ReplicaSet', name: colour },
    { kind: random.pick(OTHER_KINDS) },
    { kind: random.pick(OTHER_KINDS) },
  ]);
  return { ...subject, methods: random.pick(METHODS), status: random.pick([403, 500]) };
}

export function webhookOf(random: Random, shape: Shape, colour: string): Webhook {
  const { kind, metadata } = random.pick([...shape.objects, ...shape.objects.slice(-1)]);
  return random.pick([
    { kind: 'ReplicaSet', name: random.pick([colour, undefined]), field: 'spec.replicas' },
    {
      kind,
      name: metadata.name,
      field: { Service: 'spec.selector', Ingress: 'metadata.annotations' }[kind] ?? 'spec',
    },
  ]);
}
