import type { Difference } from './compare.ts';

/** A pattern is searched for in the value's text. `NONE` is a field, an object or an Event that is not there. */
type Value = RegExp | string | number | boolean | typeof NONE;
const NONE = null;

/** What is left out may be anything. */
type Allowance = [path: RegExp, argo?: Value, sluice?: Value, where?: RegExp];
const ANY = undefined;

const EVENT = /^\S+ event$/;
const ORDER = / first event$/;
/** The Events that tell of a write to a ReplicaSet or a route. */
const WRITE = /^Normal (Scaling|SwitchService|TrafficWeight|TrafficSplit|Updated|Patching|CreatingCanary)/;
const WEIGHT = /TrafficWeightUpdated|desiredWeight/;

/** From here the two are meant to go different ways, so all that follows differs. */
const partingAt = (where: RegExp): Allowance => [/^(?!outcome)/, ANY, ANY, where];
const eitherTells = (event: RegExp, where?: RegExp): Allowance[] => [
  [EVENT, event, NONE, where],
  [EVENT, NONE, event, where],
];

/** By the first words of a row in the table of docs/compatibility.md. */
export const ALLOWED: Record<string, Allowance[]> = {
  'Points a Service at another revision': eitherTells(WEIGHT, /^routed: promote in full @ 2/),
  'Moves the preview Service at once': [
    [/^(Service\/web-preview spec\.selector\.|Rollout\S+ status\.blueGreen\.previewSelector)/, 'yellow', 'red'],
    [EVENT, NONE, /'web-preview' from ('yellow' to 'red'|'red' to 'yellow')/, /abort|retry|fails|in full/],
  ],
  'After an abort, leaves the canary subset': [
    [/(spec\.subsets\.1\.labels\.\S+hash|status\.canary\.weights\.canary\.podTemplateHash)$/, 'yellow', 'red'],
    [EVENT, NONE, /UpdatedDestinationRule/, /@ \d (abort|retry)$/],
    [EVENT, /'web-canary' from 'red' to 'yellow'/, NONE, /@ \d abort$/],
  ],
  'With `pingPong`, leaves the idle Service': [
    [/^Service\/web-p[io]ng (spec\.selector\.\S+hash|annotations\.\S+managed-by-rollouts)$/, ANY, ANY, /pingPong @/],
    [/ status\.canary\.weights\.\w+\.serviceName$/, NONE, /^web-p[io]ng$/],
    ...eitherTells(/SwitchService.* 'web-p[io]ng'/),
  ],
  'Gives a header or mirror route': [
    [/^VirtualService\S+ spec\.http\.\d\.timeout$/, NONE, '5s'],
    [/^Ingress\S+ spec\.rules\.0\.http\.paths\.0\.path(Type)?$/, /\*|Specific/, /^(\/|Prefix)$/],
  ],
  'Undoes an abort of a dynamic stable': eitherTells(WEIGHT, /^routed: a dynamic stable @ 3/),
  'Writes SMI weights as text': [[/^TrafficSplit\S+ spec\.backends\.\S+\.weight$/, /^\d+$/, /^\d+$/]],
  'May shrink a dynamic stable': [
    [/^(ReplicaSet|Pods)\/web-red|status\.(availableR|readyR|r)eplicas$/, ANY, ANY, /at full weight @ 1/],
    ...eitherTells(/Scaled down ReplicaSet web-red/, /at full weight/),
  ],
  'Keeps an aborted canary': [partingAt(/^routed: (a kept canary with no \w+|inside the abort delay) @ 2/)],
  'Sets a missing `replicas`': [partingAt(/^workload: no replicas @ 2/)],
  "Reports all of a canary's pods": [[/ status\.HPAReplicas$/]],
  'Leaves pods as they are written': [
    [/template\.spec\.containers\.0\.lifecycle\.preStop\.sleep\.seconds$/, NONE, 1],
    [/template\.spec\.terminationGracePeriodSeconds$/, 30, 31],
  ],
  'Drains the Deployment only': [partingAt(/^workloadRef: scaleDown set later @ 3/)],
  'Has no finalizer': [[/^Rollout\S+ finalizers\.0$/, NONE, 'argoproj.io/sluice-release']],
  'Trusts any `currentStepIndex`': [
    partingAt(/^canary: a lower step index @ 3/),
    [EVENT, NONE, /RolloutStepCompleted.*\(pause\)/, /^canary: a skipped step @ 2/],
  ],
  'Lets any revision within `rollbackWindow`': [partingAt(/^canary: an aborted revision in the window @ 5/)],
  'Lifts an abort when the steps are edited': [partingAt(/^canary: edited steps after an abort @ 3/)],
  'Ignores a promote during `autoPromotionSeconds`': [partingAt(/^blue-green: a timed promotion cut short @ 2/)],
  'Never comes to rest': [[/^outcome$/, 'restless', 'reached']],
  'Has its conditions alone': [[/^Rollout\S+ status\.conditions\.SluiceState$/, NONE]],
  'Leaves marks that are no longer true': [
    [/ status\.conditions\.Paused\.status$/, 'True', 'False'],
    [/ status\.conditions\.Progressing\./, /^(Unknown|RolloutRetry|Retrying Rollout after abort)$/, ANY, /retry$/],
    [/^ReplicaSet\S+ annotations\.scale-down-deadline$/, 'TIME', NONE],
  ],
  'Keeps its state in status': [[/ annotations\.sluice\//, NONE]],
  'Records Events that tell of no change': [
    [EVENT, /RolloutAddedToInformer|RolloutDeleted|Traffic weight updated (to 0)?$/, NONE],
    [EVENT, /(removed all|removing) managed routes|(set|to) headerRoute '(testers'$|&)/, NONE],
    [EVENT, NONE, /(removed|removing|to) (header|mirror)Route '/],
  ],
  'Records the Events of its writes': [
    [ORDER, WRITE],
    [ORDER, ANY, WRITE],
  ],
  'Lists its annotations': [[/^Ingress\S+ annotations\.\S+\/managed-alb-annotations/, ANY, NONE]],
  'Labels its pods with the hash': [[/(labels|marks)\.sluice\/experiment/, NONE]],
};

function fits(wanted: Value | undefined, value: unknown) {
  if (wanted instanceof RegExp) return value !== undefined && wanted.test(String(value));
  return wanted === ANY || wanted === (value ?? NONE);
}

export const allows = ([path, argo, sluice, where]: Allowance, found: Difference) =>
  path.test(found.path) && fits(argo, found.argo) && fits(sluice, found.sluice) && fits(where, found.where);

export const isAllowed = (found: Difference) =>
  Object.values(ALLOWED).some((allowances) => allowances.some((one) => allows(one, found)));
