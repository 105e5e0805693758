/**
 * What an outsider knows of one Rollout's past: its specs, the commands sent, its analyses, and what its status has
 * admitted. Status never opens a gate here. It only holds Sluice to an abort or a new release that it has shown.
 */
import { type Command, closedGateOf, gatesOf, type Run } from './gates.ts';
import { hashOf, SETTLE, STALL_MS, STANDBY, versionOf } from './objects.ts';

export interface Spec {
  version: string;
  strategy;
  /** The last count that the spec gave: a missing one keeps the size. */
  replicas: number;
  annotations: Record<string, string>;
  restartAt?: string;
  progressDeadlineAbort?: boolean;
  progressDeadlineSeconds?: number;
  text: string;
  from: number;
  until: number;
}

/** One version's way through the gates. */
interface Attempt {
  version: string;
  from: number;
  /** When status showed that it was over. */
  until: number;
  /** When status showed its version aborted or rolled back. */
  rejectedAt: number;
  /** It was the first, or has become stable. */
  stable: boolean;
}

/** "No promote skips or ends" a hook, so one that is inconclusive has failed. */
export const hasFailed = ({ phase, slot }: Run) =>
  phase === 'Failed' || phase === 'Error' || (phase === 'Inconclusive' && slot === 'BeforeRelease');

export class Course {
  readonly namespace: string;
  readonly specs: Spec[] = [];
  readonly commands: Command[] = [];
  readonly runs = new Map<string, Run>();
  /** The version of each hash that there has been. */
  readonly versions = new Map<string, string>();
  /** The status that Sluice last wrote. */
  shown: { stableRS?: string; currentPodHash?: string; abort?: boolean; canary? } = {};
  /** False once a command may have gone unheard. Laws 3, 4, 6 and 7 cannot be judged then. */
  known = true;
  deleted = false;
  /** Someone has wiped the state, or restored an old one. */
  stateLost = false;
  /** An alarm has fired. */
  alarmed = false;
  /** An upstream could have rejected its version. */
  isDoubted = () => false;
  /** The last promotion that status showed: when, and from which hash. A rollback is none. */
  promotion?: { at: number; from: string };
  /** The hashes that have had all the traffic, latest last. */
  readonly #served = new Set<string>();
  readonly #attempts: Attempt[] = [];
  #aborts = 0;
  #shownAt = -Infinity;

  constructor(namespace: string) {
    this.namespace = namespace;
  }

  /** Returns whether it differs from the last. */
  seeSpec({ spec = {}, metadata: { annotations = {} } }, template, at: number) {
    const last = this.specs.at(-1);
    const version = versionOf(template) || (last?.version ?? '');
    const text = JSON.stringify([spec, version, annotations[STANDBY], annotations[SETTLE]]);
    if (text === last?.text) return false;
    if (last) last.until = at;
    const replicas = Number.isInteger(spec.replicas) ? spec.replicas : (last?.replicas ?? 1);
    this.specs.push({ ...spec, version, replicas, annotations, text, from: at, until: Infinity });
    if (version !== last?.version) this.#begin(version, at);
    return true;
  }

  #begin(version: string, from: number) {
    if (
      this.#attempts.some((one) => one.version === version && one.until === Infinity && !this.#failedAt(one))
    )
      return;
    this.#attempts.push({
      version,
      from,
      until: Infinity,
      rejectedAt: Infinity,
      stable: !this.shown.stableRS,
    });
  }

  hear(command: Command) {
    if (!this.commands.includes(command)) this.commands.push(command);
    // "without a person saying so": a rollback after an undo to a former stable asks for that one.
    const { version: wanted } = this.specs.at(-1);
    const [first, ...later] = this.#attempts.filter(({ version }) => version === wanted);
    const asked = command.toRevision !== undefined || this.commands.some(({ verb }) => verb === 'undo');
    if (
      command.verb === 'rollback' &&
      asked &&
      later.length > 0 &&
      [first, ...later.slice(0, -1)].some(({ stable }) => stable)
    )
      this.#attempts.push({
        version: wanted,
        from: command.at,
        until: Infinity,
        rejectedAt: Infinity,
        stable: true,
      });
    if (command.verb !== 'retry' && !command.full) return;
    for (const version of new Set([this.specs.at(-1).version, this.versions.get(this.shown.currentPodHash)]))
      this.#begin(version, command.at);
  }

  /** The commands that may take effect at some time from `at` on. */
  pending(at: number) {
    return this.commands.filter(({ until }) => until >= at);
  }

  /** "Those clients send commands by editing it." Each waits there until Sluice writes status again. */
  seeEdit(before = {}, after = {}, at: number) {
    const sent = { version: this.versions.get(before.currentPodHash), at, until: Infinity, edit: true };
    const [from, to] = [before.currentStepIndex, after.currentStepIndex];
    if (after.stableRS !== before.stableRS || after.currentPodHash !== before.currentPodHash)
      this.known = false;
    if (!after.abort !== !before.abort) this.hear({ ...sent, verb: after.abort ? 'abort' : 'retry' });
    if (after.promoteFull && !before.promoteFull) this.hear({ ...sent, verb: 'promote', full: true });
    for (let step = from; step < Math.min(to, from + 1000); step++)
      this.hear({ ...sent, verb: 'promote', step });
    if (before.pauseConditions?.length && !after.pauseConditions?.length)
      this.hear({ ...sent, verb: 'promote', step: from });
  }

  /** Sluice has lifted `spec.paused`, and one promote lifts one hold. */
  seeUnpausing(at: number) {
    const [only, other] = this.pending(at).filter(({ verb }) => verb === 'promote' || verb === 'resume');
    if (only && !other && !only.full) only.verb = 'resume';
  }

  /** The runs of the hook for a hash. They come before its ReplicaSet, which tells its version. */
  hooksOf(hash: string) {
    return [...this.runs.values()].filter((run) => run.slot === 'BeforeRelease' && run.hash === hash);
  }

  seeRun({ kind, metadata, status }, at: number, deleted = false) {
    const { 'rollout-type': slot = kind, 'step-index': step } = metadata.labels ?? {};
    const hash = hashOf({ metadata });
    const made = { hash, version: this.versions.get(hash), slot, step: step && Number(step), createdAt: at };
    const run = this.runs.get(metadata.uid) ?? made;
    const change = run.phase !== status?.phase && { phase: status?.phase, endedAt: at };
    this.runs.set(metadata.uid, { ...run, ...change, deleted });
  }

  /** For each status that Sluice writes. */
  *seeStatus(status, at: number) {
    const before = this.shown;
    const [candidate, stable] = [status.currentPodHash, status.stableRS].map((hash) =>
      this.versions.get(hash),
    );
    if (
      status.stableRS !== before.stableRS &&
      before.stableRS &&
      stable &&
      // Status may show a promotion late: it was made at some time since the status before.
      this.allowedOf(stable, Math.min(at, this.#shownAt), at) < Infinity
    )
      yield `law 7: ${status.stableRS} is made stable past a closed gate`;
    // A bake follows "any promotion". A rollback may make the candidate stable too, if that was stable before.
    const rolledBack =
      this.#served.has(status.stableRS) &&
      (this.alarmed || this.pending(this.#shownAt).some(({ verb }) => verb === 'rollback'));
    if (status.stableRS !== before.stableRS)
      this.promotion =
        before.stableRS && !status.abort && !rolledBack && status.stableRS === before.currentPodHash
          ? { at, from: before.stableRS }
          : undefined;
    if (status.currentPodHash !== status.stableRS) this.promotion = undefined;
    this.shown = status;
    this.#shownAt = at;
    if (status.stableRS) this.serves(status.stableRS);
    const anew = status.abort && (!before.abort || before.currentPodHash !== status.currentPodHash);
    if (anew && ++this.#aborts > this.#causesOfAborts())
      yield `law 6: ${status.currentPodHash} is aborted, unasked`;
    for (const command of this.commands) if ('edit' in command) command.until = Math.min(command.until, at);

    const rejected = status.abort && candidate !== stable && candidate;
    for (const attempt of this.#attempts) {
      const { version } = attempt;
      if (version === stable && attempt.rejectedAt === Infinity) attempt.stable = true;
      if (version === rejected) attempt.rejectedAt = Math.min(attempt.rejectedAt, at);
      const replaced = candidate && version !== candidate && version !== this.specs.at(-1).version;
      if (version === rejected || replaced) attempt.until = Math.min(attempt.until, at);
    }
    if (rejected && this.pending(at + 1).some(({ verb, full }) => verb === 'retry' || full))
      this.#begin(rejected, at);
  }

  /** Law 6: "A command applies at most once." A failed run aborts once too, and a progress deadline or an alarm at any time. */
  ownCausesOfAborts() {
    if (this.alarmed || this.specs.some(({ progressDeadlineAbort }) => progressDeadlineAbort))
      return Infinity;
    const asked = this.commands.filter(({ verb }) => verb === 'abort' || verb === 'rollback');
    return asked.length + [...this.runs.values()].filter(hasFailed).length;
  }

  #causesOfAborts() {
    return this.isDoubted() ? Infinity : this.ownCausesOfAborts();
  }

  serves(hash: string) {
    this.#served.delete(hash);
    this.#served.add(hash);
  }

  hasServed(set) {
    return this.#served.has(hashOf(set));
  }

  isLastToServe(set) {
    return [...this.#served].at(-1) === hashOf(set);
  }

  /** Something has happened that could be an abort or a rollback. */
  get mayHaveAborted() {
    return !this.known || this.#causesOfAborts() > 0;
  }

  /** Its only attempt was aborted, under one spec, with no step that could have taken its traffic before. */
  isPlainlyAborted(set) {
    const [only, other] = this.#attempts.filter(({ version }) => version === versionOf(set.spec.template));
    if (!this.known || !only || other || only.stable || only.rejectedAt === Infinity) return false;
    const { from, strategy } = this.specs.at(-1);
    return (
      from <= only.from &&
      this.pending(only.from).length <= 1 &&
      !turnsBack(strategy.canary) &&
      !this.hasServed(set)
    );
  }

  #runsOf({ version, from }: Attempt) {
    return [...this.runs.values()].filter((run) => run.version === version && run.createdAt >= from);
  }

  #specsOf({ from, until }: Attempt) {
    return this.specs.filter((spec) => spec.until >= from && spec.from <= until);
  }

  /** When a background analysis failed, if it was surely this attempt's. Law 5: an earlier one's create may "stall". */
  #failedAt(attempt: Attempt) {
    const isFirst = this.#attempts.find(({ version }) => version === attempt.version) === attempt;
    const run = this.#runsOf(attempt).find(
      (one) =>
        one.slot === 'Background' && hasFailed(one) && (isFirst || one.createdAt > attempt.from + STALL_MS),
    );
    const since = this.#specsOf(attempt);
    return run && new Set(since.map(({ strategy }) => JSON.stringify(strategy))).size === 1
      ? run.endedAt
      : undefined;
  }

  /** The share that an attempt's gates allow, or Infinity past the last of them. */
  #shareOf(attempt: Attempt, since: number, now: number) {
    const to = Math.min(now, attempt.until);
    const promotes = this.pending(attempt.from).filter(
      ({ verb, version = attempt.version, at }) =>
        verb === 'promote' && version === attempt.version && at <= to,
    );
    // "without a person saying so"
    if (attempt.stable || promotes.some(({ full }) => full)) return Infinity;
    if (this.#failedAt(attempt) < since) return 0;
    const specs = this.#specsOf(attempt).map((spec) => ({ ...spec, gates: gatesOf(spec.strategy) }));
    const shares = specs.map(({ strategy, from, gates }) => {
      // "the gates that it has passed": blue-green's keep their places through an edit, so each may have opened earlier.
      const peers = strategy?.blueGreen ? specs.filter((spec) => spec.strategy?.blueGreen) : [];
      const easiest = gates.map((gate, index) =>
        peers.map((peer) => peer.gates[index]).reduce((a, b) => (b.seconds < a.seconds ? b : a), gate),
      );
      const start = Math.max(attempt.from, peers[0]?.from ?? from);
      return closedGateOf(easiest, start, to, promotes, this.#runsOf(attempt))?.share ?? Infinity;
    });
    return Math.max(0, ...shares);
  }

  /**
   * The share that a version may gain by a write planned at `since`, or Infinity if no gate holds it. "Only a revision
   * that once was stable, and has not been rejected since, may skip gates".
   */
  allowedOf(version: string, since: number, now: number) {
    if (!this.known || version === this.versions.get(this.shown.stableRS)) return Infinity;
    const shares = this.#attempts
      .filter((attempt) => attempt.version === version && attempt.rejectedAt >= since)
      .map((attempt) => {
        const share = this.#shareOf(attempt, since, now);
        return share === Infinity || attempt.until >= since ? share : 0;
      });
    return Math.max(0, ...shares);
  }
}

/** Its steps lower the weight. */
export function turnsBack(canary) {
  const weights = (canary?.steps ?? []).flatMap(({ setWeight }) => setWeight ?? []);
  return weights.some((weight, index) => weight < weights[index - 1]);
}
