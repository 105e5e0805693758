/** CloudWatch allows an account 9 calls a second in a region, so releases that ask at about the same time share one. */
import { unlessAborted } from '../../cluster/abandon.ts';
import type { Clock } from '../../cluster/clock.ts';
import { MAX_ALARMS } from '../../core/api/policy.ts';
import type { Alarms } from '../../core/model/guard.ts';
import { timeLimit } from '../time-limit.ts';

/** Takes at most `MAX_ALARMS` names. */
export type Describe = (names: readonly string[], signal: AbortSignal) => Promise<Alarms>;

/** Steps that begin together reach their alarms within this of each other. */
const GATHER_MS = 50;
const BETWEEN_BATCHES_MS = 1000;
const PATIENCE_MS = 3000;
/** After a silence, steps are told so at once for this long. Waiting, they would fill the slots that an abort needs. */
const SILENCE_MS = 10_000;
const SILENT = 'CloudWatch did not answer in 3s; in a VPC, add a NAT gateway or the monitoring endpoint';

/** CloudWatch has no alarm of any other name, and might refuse the whole batch for one team's slip. */
const isPossible = (name: string): boolean => /^[^\p{Cc}\p{Cs}]+$/u.test(name) && name.length <= 255;

/** Nothing is cached: a step that an alarm's event woke must be answered by a call that began after that event. */
export function batched(describe: Describe, clock: Clock): (names: readonly string[]) => Promise<Alarms> {
  let gathering: { names: Set<string>; answer: Promise<Alarms> } | undefined;
  let nextAt = -Infinity;
  let silentUntil = -Infinity;

  async function answerFor(gathered: ReadonlySet<string>): Promise<Alarms> {
    await clock.sleep(Math.max(GATHER_MS, nextAt - clock.now()));
    gathering = undefined;
    nextAt = clock.now() + BETWEEN_BATCHES_MS;
    const names = [...gathered];
    const { signal, end } = timeLimit(clock, clock.now() + PATIENCE_MS);
    const calls = Array.from({ length: Math.ceil(names.length / MAX_ALARMS) }, (_, index) =>
      describe(names.slice(index * MAX_ALARMS, (index + 1) * MAX_ALARMS), signal),
    );
    try {
      // The SDK does not give up its search for credentials when it is told to stop.
      return new Map((await unlessAborted(Promise.all(calls), signal)).flatMap((alarms) => [...alarms]));
    } catch (error) {
      if (!signal.aborted) throw error;
      silentUntil = clock.now() + SILENCE_MS;
      throw new Error(SILENT, { cause: error });
    } finally {
      end();
    }
  }

  return async (names: readonly string[]): Promise<Alarms> => {
    if (clock.now() < silentUntil) throw new Error(SILENT);
    if (!gathering) {
      const gathered = new Set<string>();
      gathering = { names: gathered, answer: answerFor(gathered) };
    }
    for (const name of names.filter(isPossible)) gathering.names.add(name);
    return gathering.answer;
  };
}
