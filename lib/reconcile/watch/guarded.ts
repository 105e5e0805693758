import type { ReleasePolicy } from '../../core/api/policy.ts';
import type { KubeObject } from '../../core/kube/kube.ts';
import { matchedPartOf, matches } from '../../core/model/policy.ts';
import type { Subject } from '../context.ts';
import { subjectKey, subjectOf } from '../subjects.ts';
import type { Attention } from '../sweep/survey.ts';

/** The Rollouts that a policy may hold or let go. Those with no release under way can wait for the sweep. */
export class Guarded {
  readonly #rollouts = new Map<string, KubeObject>();
  readonly #policies = new Map<string, ReleasePolicy>();

  see(rollout: KubeObject, attention: Attention): void {
    const subject = subjectOf('Rollout', rollout);
    if (attention.kind === 'resting' && !attention.releasing) this.forget(subject);
    else this.#rollouts.set(subjectKey(subject), matchedPartOf(rollout));
  }

  forget(subject: Subject): void {
    this.#rollouts.delete(subjectKey(subject));
  }

  all(): Subject[] {
    return [...this.#rollouts.values()].map((rollout) => subjectOf('Rollout', rollout));
  }

  /** Takes in a version of a policy. Returns those that it matches, or that the one before it did. */
  touchedBy(policy: ReleasePolicy): Subject[] {
    const versions = [policy, this.#policies.get(policy.metadata.name) ?? policy];
    this.#policies.set(policy.metadata.name, policy);
    return [...this.#rollouts.values()]
      .filter((rollout) => versions.some((version) => matches(version, rollout)))
      .map((rollout) => subjectOf('Rollout', rollout));
  }
}
