import * as z from 'zod';
import { nonEmpty, optionalText } from '../api/schema/fields.ts';
import { shapeProblems } from '../api/schema/problems.ts';
import type { LabelSelector, Labels, PodTemplate } from '../kube/kube.ts';
import { type FieldPath, type Problem, quoted, repeatedNames, under, when } from '../kube/problem.ts';
import { unmetKeys } from '../kube/selector.ts';

/** Only the commonest slips. The API server judges the rest when it is given a ReplicaSet. */
const podSpec = z.lazy(() => {
  const words = z.array(z.string()).optional();
  const container = z.object({
    name: nonEmpty,
    image: nonEmpty,
    command: words,
    args: words,
    env: z.array(z.object({ name: nonEmpty, value: optionalText })).optional(),
    ports: z.array(z.object({ containerPort: z.int().min(1).max(65_535) })).optional(),
  });
  return z.object({
    containers: z.array(container).min(1),
    initContainers: z.array(container).optional(),
    restartPolicy: z.enum(['Always', '']).optional(),
  });
});

const LABEL_NAME = /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i;
const LABEL_PREFIX = /^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?\//;
const LABEL_REMEDY =
  'use up to 63 letters, digits, "-", "_" and ".", starting and ending with a letter or digit';

export function labelProblems(path: FieldPath, labels: Labels = {}): Problem[] {
  return Object.entries(labels).flatMap(([key, value]) => [
    ...when(
      !LABEL_NAME.test(key.replace(LABEL_PREFIX, '')),
      [...path, key],
      'is not a label key',
      LABEL_REMEDY,
    ),
    ...when(value !== '' && !LABEL_NAME.test(value), [...path, key], 'is not a label value', LABEL_REMEDY),
  ]);
}

export function selectorProblems({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Problem[] {
  return [
    ...when(
      Object.keys(matchLabels).length + matchExpressions.length === 0,
      ['selector'],
      'is empty, so it would select every pod',
      "set matchLabels to the template's labels",
    ),
    ...labelProblems(['selector', 'matchLabels'], matchLabels),
    ...matchExpressions.flatMap(({ operator, values = [] }, index) => {
      const path = ['selector', 'matchExpressions', index, 'values'];
      return operator.endsWith('In')
        ? when(values.length === 0, path, `is required with ${operator}`, 'list at least one value')
        : when(values.length > 0, path, `is not allowed with ${operator}`, 'remove it');
    }),
  ];
}

/** Paths start at the object that holds `selector` and `template`. */
export function podProblems(selector: LabelSelector, { metadata, spec }: PodTemplate): Problem[] {
  const labelsPath = ['template', 'metadata', 'labels'];
  const shape = shapeProblems(podSpec, spec);
  return [
    ...selectorProblems(selector),
    ...labelProblems(labelsPath, metadata?.labels),
    ...unmetKeys(selector, metadata?.labels ?? {}).map((key) => ({
      path: labelsPath,
      message: `does not match the selector on ${quoted(key)}`,
      remedy: 'make the labels and the selector agree',
    })),
    ...under(
      ['template', 'spec'],
      shape.length > 0 ? shape : repeatedNames(['containers'], spec?.containers),
    ),
    ...when(
      spec?.activeDeadlineSeconds !== undefined,
      ['template', 'spec', 'activeDeadlineSeconds'],
      'is not allowed in the pods of a ReplicaSet',
      'remove it',
    ),
  ];
}
