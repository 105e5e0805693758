/** Law 7: how far a spec's gates can have opened, given the commands sent, the analyses and the clock. */

/** Something that a person sent, by the API or as an edit to status. */
export interface Command {
  verb: string;
  full?: boolean;
  /** It applies only to this version. */
  version?: string;
  /** It applies only at this step. */
  step?: number;
  /** It has the pin of a view, and so names whatever gate that view showed. */
  pin?: string;
  toRevision?: number;
  /** From when, and until when, it may take effect. */
  at: number;
  until: number;
}

/** An AnalysisRun or an Experiment. */
export interface Run {
  hash: string;
  version: string;
  slot: string;
  step?: number;
  createdAt: number;
  phase?: string;
  endedAt?: number;
  deleted?: boolean;
}

interface Gate {
  /** The share of traffic that is allowed while it is closed. */
  share: number;
  step?: number;
  /** When it opens by itself; never, for a pause that waits for a person. */
  seconds: number;
  /** The kind of run whose success opens it. */
  slot?: string;
}

export function secondsOf(duration: number | string | undefined) {
  if (duration === undefined) return Infinity;
  const parts = [...`${duration}`.matchAll(/([\d.]+)(ms|[smh]?)/g)];
  return parts.reduce((sum, [, n, unit]) => sum + Number(n) * ({ ms: 0.001, m: 60, h: 3600 }[unit] ?? 1), 0);
}

const check = (slot: string, given) => (given ? { slot, seconds: Infinity } : { seconds: 0 });

export function gatesOf({ blueGreen, canary } = {} as Record<string, never>): Gate[] {
  if (blueGreen) {
    const {
      autoPromotionEnabled,
      autoPromotionSeconds = 0,
      prePromotionAnalysis,
      postPromotionAnalysis,
    } = blueGreen;
    return [
      { share: 0, ...check('PrePromotion', prePromotionAnalysis?.templates?.length) },
      { share: 0, seconds: autoPromotionEnabled === false ? Infinity : autoPromotionSeconds },
      { share: 1, ...check('PostPromotion', postPromotionAnalysis?.templates?.length) },
    ];
  }
  const total = canary?.trafficRouting?.maxTrafficWeight ?? 100;
  let share = 0;
  return (Array.isArray(canary?.steps) ? canary.steps : []).map((one, step) => {
    share = Math.max(share, (one?.setWeight ?? 0) / total);
    if (one?.pause) return { share, step, seconds: Math.floor(secondsOf(one.pause.duration)) };
    return { share, step, ...check(one?.analysis ? 'Step' : 'Experiment', one?.analysis ?? one?.experiment) };
  });
}

/**
 * The first gate that cannot have opened between `from` and `to`. Law 6: "A command applies at most once. One that
 * names its revision and step applies only there". Any other ends only a pause.
 */
export function closedGateOf(gates: Gate[], from: number, to: number, promotes: Command[], runs: Run[]) {
  const unspent = new Set(
    promotes.toSorted((a, b) => Number(a.step === undefined) - Number(b.step === undefined)),
  );
  let time = from;
  for (const gate of gates) {
    if (gate.seconds === 0) continue;
    const own = runs.filter(({ slot, step = gate.step }) => slot === gate.slot && step === gate.step);
    const pauses = !gate.slot || own.some(({ phase }) => phase === 'Inconclusive');
    const fitting = [...unspent].filter(({ step, pin }) =>
      step === undefined ? pauses || pin : step === gate.step,
    );
    const passedAt = own.flatMap(({ phase, endedAt }) => (phase === 'Successful' ? [endedAt] : []));
    // Law 2: time is "the API server's clock (its `Date` header", which tells only the second. Argo's pauses do too.
    const opensAt = Math.min(time + gate.seconds * 1000 - 999, ...passedAt);
    if (opensAt > to && !unspent.delete(fitting[0])) return gate;
    time = Math.max(time, Math.min(opensAt, ...fitting.map(({ at }) => at)));
  }
  return undefined;
}
