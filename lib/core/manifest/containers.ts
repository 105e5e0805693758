/** The commonest reasons for which the API server refuses a pod template, so that `lint` can give them too. */
import { isFields, valueAt } from '../kube/fields.ts';
import type { KubeObject } from '../kube/kube.ts';
import { listOf } from '../kube/metadata.ts';
import { type Problem, quoted, under, when } from '../kube/problem.ts';
import { isRollout } from './kinds.ts';

const DNS_LABEL = /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/;
const PORT_NAME = /^(?=.{1,15}$)(?=.*[a-z])[a-z\d]+(-[a-z\d]+)*$/;
const QUANTITY = /^\s*[+-]?[\d.]*([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?\s*$/;
const PROBES = ['livenessProbe', 'readinessProbe', 'startupProbe'];
const HANDLERS = ['exec', 'httpGet', 'tcpSocket', 'grpc'];

type Named = { name?: unknown };

const listAt = (holder: unknown, field: string): readonly Named[] =>
  listOf(valueAt(holder, [field]) as Named[]);

function quantityProblems(container: Named): Problem[] {
  return ['requests', 'limits'].flatMap((field) => {
    const amounts = valueAt(container, ['resources', field]);
    return Object.entries(isFields(amounts) ? amounts : {}).flatMap(([resource, amount]) =>
      when(
        typeof amount === 'string' && !QUANTITY.test(amount),
        ['resources', field, resource],
        `cannot be ${quoted(String(amount))}`,
        'write a quantity, like 250m, 512Mi or 1G',
      ),
    );
  });
}

function problemsOfContainer(container: Named, volumes: ReadonlySet<unknown>): Problem[] {
  return [
    ...when(
      !DNS_LABEL.test(String(container.name)),
      ['name'],
      'is not a valid name',
      'use up to 63 lower-case letters, digits and "-"',
    ),
    ...listAt(container, 'ports').flatMap(({ name }, index) =>
      when(
        name && !PORT_NAME.test(String(name)),
        ['ports', index, 'name'],
        'is not a valid port name',
        'use up to 15 lower-case letters, digits and "-"',
      ),
    ),
    ...listAt(container, 'volumeMounts').flatMap(({ name }, index) =>
      when(
        !volumes.has(name),
        ['volumeMounts', index, 'name'],
        'names no volume of the pod',
        'add it to volumes, or fix the name',
      ),
    ),
    ...PROBES.flatMap((probe) =>
      when(
        valueAt(container, [probe]) &&
          HANDLERS.filter((way) => valueAt(container, [probe, way])).length !== 1,
        [probe],
        `must have exactly one of ${HANDLERS.join(', ')}`,
        'check the indentation under it',
      ),
    ),
    ...quantityProblems(container),
  ];
}

/** For a Rollout that is otherwise valid; nothing for any other object. */
export function containerProblems(object: KubeObject): Problem[] {
  const pod = isRollout(object) && !object.spec.workloadRef ? object.spec.template?.spec : undefined;
  const volumes = new Set(listAt(pod, 'volumes').map(({ name }) => name));
  return ['initContainers', 'containers'].flatMap((field) =>
    listAt(pod, field).flatMap((container, index) =>
      under(['spec', 'template', 'spec', field, index], problemsOfContainer(container, volumes)),
    ),
  );
}
