import { describeFinding } from '../../../lib/core/manifest/finding.ts';
import { lint } from '../../../lib/core/manifest/lint.ts';
import { readManifests } from '../../../lib/core/manifest/read.ts';

type Input = string | Uint8Array;

/** Throws unless the input is valid. */
export function objectsIn(input: Input) {
  const { manifests, problems } = readManifests(Buffer.from(input));
  if (problems.length > 0) throw new Error(problems.map(describeFinding).join('\n'));
  return manifests.map(({ object }) => object);
}

export const errorsIn = (input: Input) => lint(Buffer.from(input)).problems.map(describeFinding);
export const warningsIn = (input: Input) => lint(Buffer.from(input)).warnings.map(describeFinding);

/** Tests count its lines: the Rollout starts at line 8. */
export const CLEAN = `apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
  annotations:
    note: |
      café ☕
      second line
spec:
  replicas: 4
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: shop/web:red
  strategy:
    canary:
      steps:
        - setWeight: 20
        - pause: {duration: 30s}
`;
