import { messageOf } from '../../cluster/failures.ts';
import { sequenceOf, type Turn } from '../../core/analysis/turn.ts';
import { INSTANCE_LABEL } from '../../core/kube/keys.ts';
import { type Instant, KINDS, type KubeObject } from '../../core/kube/kube.ts';
import type { Failure } from '../../core/model/refusals.ts';
import type { Context, Outcome, Subject } from '../context.ts';
import { ownerOf, subjectKey, subjectOf } from '../subjects.ts';
import { announce, type Dated } from './announce.ts';
import { applyWrites, isConflict, isRefused } from './apply.ts';
import { Stepper } from './stepper.ts';

export interface TurnOptions {
  until: number;
  ifSequence?: number;
  /** Never used in place of a read: the read also tells the API server's time, which measurements go by. */
  known?: KubeObject;
}

/** How one kind takes its turns. */
export interface Player<T> {
  /** `refusal` is why the API server would not take an object of the turn before. */
  turn(object: T, now: () => Instant, refusal?: string): Promise<Turn>;
  /** Whether the owner would act on the difference. */
  isNews(before: T, after: T): boolean;
}

const MAX_TURNS = 12;
const MAX_FAILURES = 3;

/** A run that cannot be written cannot say so, and its Rollout would wait with no word of why. */
async function tellOwner(
  context: Context,
  object: KubeObject,
  failure: Failure,
  until: number,
): Promise<void> {
  const owner = ownerOf(object);
  if (owner?.kind !== 'Rollout') return;
  const stepper = new Stepper(context, owner, until);
  if (await stepper.read().catch(() => undefined)) await stepper.report(failure);
}

/** Steps a run or an Experiment for as long as that writes something and there is time. */
export async function takeTurns<T extends KubeObject>(
  context: Context,
  subject: Subject,
  { until, ifSequence }: TurnOptions,
  player: Player<T>,
): Promise<Outcome> {
  const { cluster, clock } = context;
  const outcome: Outcome = { subject, won: false, writes: 0, polling: false, follow: [] };
  const follow = new Map<string, Subject>();
  const events: Dated[] = [];
  async function read(): Promise<T | undefined> {
    const found = await cluster.get<T>({ apiVersion: KINDS.rollout.apiVersion, ...subject });
    const ours = (found?.metadata.labels?.[INSTANCE_LABEL] ?? '') === (context.instanceId ?? '');
    return ours && !found?.metadata.deletionTimestamp ? found : undefined;
  }

  const first = await read();
  if (!first) return outcome;
  if (ifSequence !== undefined && ifSequence !== sequenceOf(first.status))
    return { ...outcome, sequence: sequenceOf(first.status) };
  // The server's time is known only at its replies, and a provider may take long between two.
  const skewMs = cluster.serverTime() - clock.now();
  const now = (): Instant => Math.max(cluster.serverTime(), clock.now() + skewMs);
  let object: T | undefined = first;
  let refusal: string | undefined;
  try {
    for (let turns = 0, failures = 0; object; turns++) {
      outcome.wakeInMs = 0;
      if (turns === MAX_TURNS || failures === MAX_FAILURES || clock.now() >= until) break;
      const { writes, wakeAt, polling } = await player.turn(object, now, refusal);
      outcome.polling = polling;
      outcome.wakeInMs = wakeAt === undefined ? undefined : Math.max(0, wakeAt - now());
      if (writes.length === 0) break;

      // Before the writes, so that a step which has read one of them dates its own later.
      const at = now();
      const {
        written,
        landed,
        events: news,
        failed: [failure],
      } = await applyWrites(context, writes);
      outcome.writes += landed.length;
      events.push(...news.map((event) => ({ ...event, at })));
      const own = written.findLast(({ metadata }) => metadata.uid === first.metadata.uid) as T | undefined;
      const next = [
        ...(own && player.isNews(object, own) ? [ownerOf(own) ?? []].flat() : []),
        ...written.flatMap((each) =>
          each !== own && each.kind === 'AnalysisRun' ? subjectOf('AnalysisRun', each) : [],
        ),
      ];
      for (const other of next) follow.set(subjectKey(other), other);
      outcome.won ||= own !== undefined;

      if (failure) {
        const { write, error } = failure;
        failures++;
        if (write.op === 'create' && isRefused(failure)) refusal = messageOf(error);
        else if (!isConflict(error)) {
          await tellOwner(context, first, { write, message: messageOf(error), at: now() }, until);
          throw error;
        }
      }
      object = (failure ? undefined : own) ?? (await read());
    }
  } finally {
    await announce(context, object ?? first, events);
  }
  const left = object ? { sequence: sequenceOf(object.status) } : { wakeInMs: undefined, polling: false };
  return { ...outcome, ...left, follow: [...follow.values()] };
}
