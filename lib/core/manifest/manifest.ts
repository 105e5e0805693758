import type { KubeObject } from '../kube/kube.ts';
import type { Problem } from '../kube/problem.ts';
import type { Finding } from './finding.ts';

/** One object of a file, as its author declared it. */
export interface Manifest {
  object: KubeObject;
  /** It was exported with an owner, as the canary Ingress that a Rollout makes has. `object` no longer says so. */
  owned?: boolean;
  /** Places a problem with the object in the file. */
  locate(problem: Problem): Finding;
}
