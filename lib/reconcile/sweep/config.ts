/**
 * Finds the resting Rollouts whose ConfigMaps or Secrets have changed. Each is read by name: a list would bring every
 * value in the cluster, and needs a right to Secrets that Sluice does not ask for.
 */
import pMap from 'p-map';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { ABSENT, type ConfigId, configRefOf, editOf, sameValues } from '../../core/model/config.ts';
import { storedIn } from '../../core/model/state.ts';
import { copyNameOf, versionsOf } from '../../core/model/template-config.ts';
import type { Context, Subject } from '../context.ts';
import { readConfig } from '../step/config.ts';
import { subjectOf } from '../subjects.ts';
import { timeLimit } from '../time-limit.ts';

const AT_ONCE = 32;
/** Reads of Secrets hang while a cluster's KMS is down, and what else is due must not wait for that. */
const LONGEST_MS = 5000;

/** One source, and the version at which a resting Rollout's candidate has it. */
interface Expectation {
  subject: Subject;
  id: ConfigId;
  version: string;
  replicaSetName: string;
}

async function holds(
  cluster: Cluster,
  { subject, id, version, replicaSetName }: Expectation,
): Promise<boolean> {
  const ref = configRefOf(id, subject.namespace);
  const source = await readConfig(cluster, ref);
  if (typeof source !== 'object') return source === 'missing' && version === ABSENT;
  if (editOf(source) === version) return true;
  const copy = await readConfig(cluster, { ...ref, name: copyNameOf(replicaSetName, id) });
  return typeof copy === 'object' && sameValues(copy, source);
}

export class ConfigChecks {
  readonly #expected: Expectation[] = [];

  expect(rollout: Rollout): void {
    const { config, candidate } = storedIn(rollout).state ?? {};
    for (const [id, version] of versionsOf(config)) {
      const subject = subjectOf('Rollout', rollout);
      this.#expected.push({ subject, id, version, replicaSetName: `${subject.name}-${candidate}` });
    }
  }

  /** One that cannot be read counts as changed. Its step meets the same fault, and reports it. */
  async drifted({ cluster, clock }: Context, signal: AbortSignal): Promise<Subject[]> {
    if (this.#expected.length === 0) return [];
    const limit = timeLimit(clock, clock.now() + LONGEST_MS, signal);
    const brief = cluster.until(limit.signal);
    const held = await pMap(this.#expected, (one) => holds(brief, one).catch(() => false), {
      concurrency: AT_ONCE,
    }).finally(limit.end);
    return this.#expected.filter((_, index) => !held[index]).map(({ subject }) => subject);
  }
}
