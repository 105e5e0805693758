import type { LabelSelector, Labels } from './kube.ts';

const TERM = /^(!?)([\w./-]+)(?:=([\w.-]*)| (in|notin) \(([\w.,-]*)\))?$/;

/** The reverse of `selectorText`. Undefined for text in any other form. */
export function selectorIn(text: string): LabelSelector | undefined {
  const matchExpressions: LabelSelector['matchExpressions'] = [];
  for (const term of text ? text.split(/,(?![^()]*\))/) : []) {
    const [, not, key, value, word, set] = TERM.exec(term) ?? [];
    const values = value === undefined ? set?.split(',') : [value];
    if (!key || (not && values)) return undefined;
    const operator = values ? (word === 'notin' ? 'NotIn' : 'In') : not ? 'DoesNotExist' : 'Exists';
    matchExpressions.push({ key, operator, values });
  }
  return { matchExpressions };
}

/** The keys on which a selector turns these labels away. */
export function unmetKeys(
  { matchLabels = {}, matchExpressions = [] }: LabelSelector,
  labels: Labels,
): string[] {
  const unmet = matchExpressions.filter(({ key, operator, values = [] }) => {
    const has =
      Object.hasOwn(labels, key) && (!operator.endsWith('In') || values.includes(labels[key] ?? ''));
    return has !== (operator === 'In' || operator === 'Exists');
  });
  return [
    ...Object.keys(matchLabels).filter((key) => labels[key] !== matchLabels[key]),
    ...unmet.map(({ key }) => key),
  ];
}
