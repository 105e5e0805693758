/**
 * Finds the resting Rollouts whose ConfigMaps or Secrets have changed. Each is read by name: a list would bring every
 * value in the cluster, and needs a right to Secrets that Sluice does not ask for.
 */
import pMap from 'p-map';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { keyOf, type ObjectRef } from '../../core/kube/kube.ts';
import { ABSENT, type ConfigId, configRefOf, editOf, sameValues } from '../../core/model/config.ts';
import { storedIn } from '../../core/model/state.ts';
import { copyNameOf, versionsOf } from '../../core/model/template-config.ts';
import type { ConfigReading } from '../../core/snapshot/config.ts';
import type { Context, Subject } from '../context.ts';
import { readConfig } from '../step/config.ts';
import { subjectOf } from '../subjects.ts';
import { timeLimit } from '../time-limit.ts';

const AT_ONCE = 32;
const COPIES_AT_ONCE = 8;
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
  source: ConfigReading,
  { subject, id, version, replicaSetName }: Expectation,
): Promise<boolean> {
  if (typeof source !== 'object') return source === 'missing' && version === ABSENT;
  if (editOf(source) === version) return true;
  const copy = await readConfig(cluster, {
    ...configRefOf(id, subject.namespace),
    name: copyNameOf(replicaSetName, id),
  });
  return typeof copy === 'object' && sameValues(copy, source);
}

/** One source, and all that track it. */
interface Tracked {
  ref: ObjectRef;
  expected: Expectation[];
}

/** A read that fails counts as a change. The step meets the same fault, and reports it. */
async function driftedFrom(cluster: Cluster, { ref, expected }: Tracked): Promise<Subject[]> {
  const source = await readConfig(cluster, ref).catch(() => undefined);
  const held = await pMap(
    expected,
    (one) => source !== undefined && holds(cluster, source, one).catch(() => false),
    {
      concurrency: COPIES_AT_ONCE,
    },
  );
  return expected.filter((_, index) => !held[index]).map(({ subject }) => subject);
}

export class ConfigChecks {
  readonly #sources = new Map<string, Tracked>();

  expect(rollout: Rollout): void {
    const { config, candidate } = storedIn(rollout).state ?? {};
    for (const [id, version] of versionsOf(config)) {
      const subject = subjectOf('Rollout', rollout);
      const ref = configRefOf(id, subject.namespace);
      const tracked = this.#sources.get(keyOf(ref)) ?? { ref, expected: [] };
      this.#sources.set(keyOf(ref), tracked);
      tracked.expected.push({ subject, id, version, replicaSetName: `${subject.name}-${candidate}` });
    }
  }

  async drifted({ cluster, clock }: Context, signal: AbortSignal): Promise<Subject[]> {
    if (this.#sources.size === 0) return [];
    const limit = timeLimit(clock, clock.now() + LONGEST_MS, signal);
    const brief = cluster.until(limit.signal);
    const drifted = await pMap(this.#sources.values(), (one) => driftedFrom(brief, one), {
      concurrency: AT_ONCE,
    }).finally(limit.end);
    return drifted.flat();
  }
}
