import type { Cluster } from '../cluster/cluster.ts';
import type { Value } from '../core/analysis/expression/value.ts';
import type { Instant, Labels } from '../core/kube/kube.ts';
import type { MetricPolicy } from './policy.ts';
import type { Secrets } from './secrets.ts';

/** What a provider may use for one measurement. */
export interface Inquiry {
  access: MetricPolicy;
  cluster: Cluster;
  namespace: string;
  secrets: Secrets;
  now: Instant;
  signal: AbortSignal;
}

/** A provider's answer, not yet judged. */
export interface Answer {
  /** What conditions call `result`. */
  result: Value;
  /** The numbers in it, where it wraps them in something else. */
  samples?: Value;
  /** How a measurement shows it, if not as Go would print the result. */
  text?: string;
  metadata?: Labels;
  /** The provider was reached, but the measurement is an Error whatever its conditions say. */
  error?: string;
}
