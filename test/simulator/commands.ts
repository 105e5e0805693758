/** Law 6, judged from the raw state annotation: each change that only a person can ask for uses up one request. */
import { STATE } from '../../lib/core/kube/keys.ts';

interface Ticket {
  verb: 'promote' | 'full' | 'abort' | 'retry';
  revision?: number;
  stage?: number;
  used?: boolean;
}

const BLUE_GREEN_PAUSE = 2;

export const stateOf = (rollout) => JSON.parse(rollout?.metadata.annotations?.[STATE] ?? 'null');

/** The stages that wait for a person. */
function manualGatesOf({ spec: { strategy } }) {
  if (strategy.blueGreen) return strategy.blueGreen.autoPromotionEnabled === false ? [BLUE_GREEN_PAUSE] : [];
  return strategy.canary.steps.flatMap(({ pause }, stage) =>
    pause && pause.duration === undefined ? [stage] : [],
  );
}

export class Tickets {
  readonly #tickets: Ticket[] = [];
  #last;
  #lost = false;

  issue(ticket: Ticket) {
    this.#tickets.push(ticket);
  }

  /** With the state goes the memory of what was applied, so a request may then fairly apply again. */
  stateLost() {
    this.#lost = true;
    for (const ticket of this.#tickets) ticket.used = false;
  }

  #spend(verb: Ticket['verb'], revision: number, stage?: number) {
    const fitting = this.#tickets.filter(
      (one) =>
        !one.used &&
        one.verb === verb &&
        (one.revision ?? revision) === revision &&
        (one.stage ?? stage) === stage,
    );
    const ticket = fitting.find((one) => one.revision !== undefined) ?? fitting[0];
    if (ticket) ticket.used = true;
    return ticket !== undefined;
  }

  /** For each state that Sluice writes. */
  *breaches(rollout) {
    const [before, after, lost] = [this.#last, stateOf(rollout), this.#lost];
    if (!after || after.seq === before?.seq) return;
    this.#last = after;
    this.#lost = false;
    if (!before || before.stable === before.candidate) return;
    const { revision } = after;
    if (revision !== before.revision || after.steps !== before.steps) return;
    const full = after.skip === 'full' && before.skip !== 'full';
    if (full && !this.#spend('full', revision))
      yield `law 6: revision ${revision} is promoted in full, unasked`;
    if (after.abort && !after.abort.cause && !before.abort && !lost && !this.#spend('abort', revision)) {
      yield `law 6: revision ${revision} is aborted, unasked`;
    }
    if (before.abort && !after.abort && !full && !lost && !this.#spend('retry', revision)) {
      yield `law 6: the abort of revision ${revision} is undone, unasked`;
    }
    if (after.skip || after.abort) return;
    const [from, to] = [
      before.abort ? 0 : before.stage,
      after.stable === after.candidate ? Infinity : after.stage,
    ];
    for (const stage of manualGatesOf(rollout).filter((gate) => gate >= from && gate < to)) {
      if (!this.#spend('promote', revision, stage))
        yield `law 6: revision ${revision} passes the pause at stage ${stage}, unasked`;
    }
  }
}
