import type { Metric } from '../api/analysis.ts';
import type { Instant } from '../kube/kube.ts';
import { evaluate } from './expression/evaluate.ts';
import { parseExpression } from './expression/parse.ts';
import { asBool, type Value, wrongType } from './expression/value.ts';
import { Fault, orFault } from './fault.ts';
import type { Assessment } from './phase.ts';

export const CONDITIONS = ['successCondition', 'failureCondition'] as const;

/** A result that holds no data, and the words by which a condition shows that its author thought of that. */
const VOIDS = {
  empty: {
    cause: 'metric result is nil or empty: no data returned from the metric provider',
    words: ['len', 'default', 'isNil', 'nil', '??', '[]', '""'],
    remedy:
      'say what that means, as in "len(result) == 0 || …", "len(result) > 0 && …" or "default(result, 0)"',
  },
  nan: {
    cause: 'metric result is NaN: no data, such as a ratio of no requests',
    words: ['isNaN'],
    remedy: 'say what that means with isNaN(…)',
  },
};

interface Answer {
  holds: boolean;
  words: ReadonlySet<string>;
  mismatch?: string;
}

function voidOf(samples: Value): (typeof VOIDS)['empty'] | undefined {
  const all = Array.isArray(samples) ? samples : [samples];
  if (samples === null || all.length === 0) return VOIDS.empty;
  return all.every(Number.isNaN) ? VOIDS.nan : undefined;
}

function answerOf(condition: string, result: Value, now: Instant): Answer {
  const expression = parseExpression(condition, ['result']);
  const { value, mismatch } = evaluate(expression, result, now);
  return { holds: asBool(value), words: expression.words, mismatch };
}

/** `samples` are the numbers in the result, where a provider wraps them in something else. */
export function judge(metric: Metric, result: Value, now: Instant, samples = result): Assessment {
  const lack = voidOf(samples);
  const answers: Partial<Record<(typeof CONDITIONS)[number], Answer>> = {};
  for (const field of CONDITIONS) {
    const condition = metric[field];
    const answer = condition ? orFault(() => answerOf(condition, result, now)) : undefined;
    if (answer instanceof Fault) {
      const why = lack === VOIDS.empty ? `${lack.cause}; ${lack.remedy}` : answer.message;
      return { phase: 'Error', message: `could not evaluate ${field} "${condition}": ${why}` };
    }
    answers[field] = answer;
  }
  const { successCondition: success, failureCondition: failure } = answers;
  if (failure?.holds) return { phase: 'Failed' };
  if (success && !success.holds) return { phase: failure ? 'Inconclusive' : 'Failed' };
  return passOf(
    [success, failure].flatMap((answer) => answer ?? []),
    lack,
  );
}

/** `all` of nothing is true, and NaN exceeds no threshold. Neither is evidence. */
function passOf(answers: readonly Answer[], lack?: (typeof VOIDS)['empty']): Assessment {
  const mismatch = answers.find((answer) => answer.mismatch)?.mismatch;
  if (mismatch) return { phase: 'Error', message: `the condition does not fit the result: ${mismatch}` };
  const reading = answers.filter(({ words }) => words.has('result'));
  if (!lack || reading.length === 0) return { phase: 'Successful' };
  const foreseen = reading.some(({ words }) => lack.words.some((word) => words.has(word)));
  return foreseen ? { phase: 'Successful' } : { phase: 'Error', message: `${lack.cause}; ${lack.remedy}` };
}

/** A bound of a range query, such as `now() - duration("5m")`. */
export function instantFrom(source: string, now: Instant): Instant {
  const { value } = evaluate(parseExpression(source, []), null, now);
  if (value instanceof Date) return value.getTime();
  throw wrongType('a time', value);
}
