import { secondsOf } from '../kube/duration.ts';
import { type FieldPath, type Problem, when } from '../kube/problem.ts';
import { parseExpression } from './expression/parse.ts';
import { Fault, orFault } from './fault.ts';
import { fill, hasPlaceholder } from './placeholders.ts';

/** Whether the field is set, and does not wait for an argument. */
export function isKnown(text: string | undefined): text is string {
  return !!text && !hasPlaceholder(text);
}

export function faultProblems(path: FieldPath, remedy: string, check: () => unknown): Problem[] {
  const fault = orFault(check);
  // The message may quote the text, which must not steer a terminal.
  return fault instanceof Fault ? [{ path, message: fault.message.replace(/\p{C}/gu, '?'), remedy }] : [];
}

export function durationProblems(text: string | undefined, path: FieldPath): Problem[] {
  return when(
    isKnown(text) && secondsOf(text) === undefined,
    path,
    'is not a duration',
    'write one such as 30s or 5m',
  );
}

export function choiceProblems(
  text: string | undefined,
  path: FieldPath,
  choices: readonly string[],
): Problem[] {
  return when(isKnown(text) && !choices.includes(text), path, `must be one of ${choices.join(', ')}`);
}

export function urlProblems(text: string | undefined, path: FieldPath): Problem[] {
  const wrong = isKnown(text) && !(/^\s*https?:\/\//i.test(text) && URL.canParse(text));
  return when(wrong, path, 'is not an http or https URL', 'write one such as https://example.com');
}

function expressionRemedy(text: string): string {
  if (/(?<![\w.])args\./.test(fill(text, () => ''))) return 'write an argument as {{args.NAME}}';
  return /^\s*\{?\$[.[]/.test(text) ? 'start from result, as in result.status' : 'correct the expression';
}

/** An argument may turn out to be a number, a field's name or an operator, so one of those has to parse. */
export function expressionProblems(
  text: string | undefined,
  path: FieldPath,
  names: readonly string[],
): Problem[] {
  if (!text) return [];
  const standIns = hasPlaceholder(text) ? ['1', 'true', '==', '== 1'] : [''];
  const attempts = standIns.map((standIn) =>
    faultProblems(path, expressionRemedy(text), () =>
      parseExpression(
        fill(text, () => standIn),
        names,
      ),
    ),
  );
  return attempts.some((problems) => problems.length === 0) ? [] : (attempts[0] ?? []);
}
