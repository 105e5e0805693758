import { type Allowance, ANY, allows, EVENT, eitherTells, NONE, ORDER, partingAt } from './allowance.ts';
import type { Difference } from './compare.ts';

/** The Events that tell of a write to a ReplicaSet or a route. */
const WRITE = /^Normal (Scaling|NewReplicaSet|SwitchService|TrafficWeight|Updated|Patching)/;
const WEIGHT = /TrafficWeightUpdated/;
const PREVIEW_WAITS = /spec\.paused @ [23]|paused first deploy|broken first deploy|progressDeadlineAbort @ 1/;
const EXPERIMENT_FAILS = /^experiment.*(fails|progress deadline)/;
const AFTER_A_VERDICT =
  /^(step analysis|background analysis|experiment step): (fails|is inconclusive in a timed pause @ 2)/;
const RUN_IN_STATUS = / status\.canary(\.current\w+(\.\w+)?)?$/;

/** By the first words of a row in the table of docs/compatibility.md. */
export const ALLOWED: Record<string, Allowance[]> = {
  'Points a Service at another revision': eitherTells(
    WEIGHT,
    /^routed: (promote in full @ 2|inside the delay)/,
  ),
  'Deletes Istio destinations': [
    [/^DestinationRule\S+ spec\.subsets\.2\./, NONE, ANY, /additional subset|unknown destination/],
    [/^VirtualService\S+ spec\.http\.0\.route\./, ANY, ANY, /unknown destination/],
  ],
  'Moves the preview Service at once': [
    [
      /^(Service\/web-preview spec\.selector\.|Rollout\S+ status\.blueGreen\.previewSelector)/,
      'yellow',
      'red',
    ],
    [EVENT, NONE, /'web-preview' from ('yellow' to 'red'|'red' to 'yellow')/, /abort|retry|fails|in full/],
    [/^Service\/web-preview |status\.blueGreen(\.previewSelector)?$/, ANY, ANY, PREVIEW_WAITS],
    ...eitherTells(/SwitchService.* 'web-preview'/, PREVIEW_WAITS),
  ],
  'After an abort, leaves the canary subset': [
    [
      /(spec\.subsets\.1\.labels\.\S+hash|status\.canary\.weights\.canary\.podTemplateHash)$/,
      /yellow|broken/,
      'red',
    ],
    [EVENT, NONE, /UpdatedDestinationRule/, /@ \d (abort|retry)$/],
    [EVENT, NONE, /subset updated \(canary: red, stable: \)$/, /@ 0 apply$/],
    [EVENT, /'web-canary' from 'red' to 'yellow'/, NONE, /@ \d abort$/],
  ],
  'With `pingPong`, leaves the idle Service': [
    [
      /^Service\/web-p[io]ng (spec\.selector\.\S+hash|annotations\.\S+managed-by-rollouts)$/,
      ANY,
      ANY,
      /pingPong @/,
    ],
    [/ status\.canary\.weights\.\w+\.serviceName$/, NONE, /^web-p[io]ng$/],
    ...eitherTells(/SwitchService.* 'web-p[io]ng'/),
  ],
  'Gives a header or mirror route': [
    [/^VirtualService\S+ spec\.http\.\d\.timeout$/, NONE, '5s'],
    [/^Ingress\S+ spec\.rules\.0\.http\.paths\.0\.path(Type)?$/, /\*|Specific/, /^(\/|Prefix)$/],
  ],
  'Aborts a release with a dynamic stable': eitherTells(WEIGHT, /^routed: a dynamic stable @ 3/),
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
  'Evicts a pod even when': [[EVENT, NONE, /ScalingReplicaSet/, /^restart: .* restart$/]],
  'Is Progressing until': [
    [/ status\.(phase|message)$/, /Progressing|restarting/, ANY, /^restart: ahead @ 1/],
  ],
  'Drains the Deployment of': [partingAt(/^workloadRef: scaleDown set later @ 3/)],
  'Has no finalizer': [
    [/^Rollout\S+ finalizers\.0$/, NONE, 'argoproj.io/sluice-release'],
    [/^(VirtualService|Deployment|\w+\/web-red-lent)| event$/, ANY, ANY, /delete Rollout$/],
  ],
  'Skips the gates of blue-green': eitherTells(/Rollout(Not)?Completed/, /broken first deploy @ 1/),
  'Has a `promote` that clears every pause': [
    partingAt(/^background analysis: is inconclusive and promoted @ 2/),
  ],
  'Trusts any `currentStepIndex`': [partingAt(/^canary: a lower step index @ 3/)],
  'Lets any revision within `rollbackWindow`': [partingAt(/^canary: an aborted revision in the window @ 5/)],
  'Skips gates, within': [partingAt(/back to a younger revision @ 4/)],
  'Lifts an abort when the steps are edited': [partingAt(/^canary: edited steps after an abort @ 3/)],
  'Ignores a promote during `autoPromotionSeconds`': [
    partingAt(/^blue-green: a timed promotion cut short @ 2/),
  ],
  'Never comes to rest': [
    [
      /^outcome$/,
      'restless',
      'reached',
      /^(routed: a kept canary|(post-promotion analysis|experiment step): is inconclusive) @/,
    ],
    [/./, ANY, ANY, /^experiment step: weights on istio-subsets @ [12]/],
  ],
  'Has its conditions alone': [[/^Rollout\S+ status\.conditions\.SluiceState$/, NONE]],
  'Leaves marks that are no longer true': [
    [/ status\.conditions\.Paused\.status$/, 'True', 'False'],
    [
      / status\.conditions\.Progressing\./,
      /^(Unknown|RolloutRetry|Retrying Rollout after abort)$/,
      ANY,
      /retry$/,
    ],
    [/^ReplicaSet\S+ annotations\.scale-down-deadline$/, 'TIME', NONE],
    [/ status\.conditions\.Healthy\./, /^(True|Rollout is healthy)$/, ANY, /an invalid edit @ 1/],
    [
      / status\.conditions\.(Healthy|Progressing)\./,
      ANY,
      ANY,
      /^(routed: inside the delay|post-promotion analysis: is aborted @ 1)/,
    ],
    [/ status\.(duration|conditions\.Available)\./, ANY, ANY, /paused first deploy of a \S+ @ 0/],
    [
      /^Experiment\S+ status\.conditions\.Progressing\./,
      /^True$|ReplicaSet|is (running|progressing)/,
      ANY,
      EXPERIMENT_FAILS,
    ],
    [
      /^Experiment\S+ status\.analysisRuns\.0\.(phase|message)$/,
      ANY,
      /Successful|Run Terminated/,
      /^experiment: a duration/,
    ],
    [
      /^Experiment\S+ status\.templateStatuses\.\w+\.(podTemplateHash|serviceName)$/,
      ANY,
      NONE,
      /terminate$|^experiment.*: every field/,
    ],
    [/ status\.runSummary\.(successful|failed)$/, ANY, ANY, /consecutiveSuccessLimit not met/],
    [/^AnalysisRun\S+ status\.completedAt$/, NONE, 'TIME', /an argument with no value/],
  ],
  'Has its own words': [
    [/ status\.(conditions\.InvalidSpec\.)?message$/, /is invalid: /, /is invalid: /],
    [/ status\.message$/, /timed out progressing\.$/, /timed out progressing\.; ImagePullBackOff/],
    [/^AnalysisRun\S+ \S+\.(message|value)$/, ANY, /./, /cannot be evaluated|with no value|Limit not met/],
    [EVENT, /Status New: '(Failed|Inconclusive)' Previous: 'Running'$/, NONE],
    [EVENT, NONE, /Status New: '(Failed|Inconclusive)' Previous: 'Running': Metric/],
    [EVENT, /Experiment transitioned from \w+ -> (Failed|Successful)$/, NONE, /fails|deadline|every field/],
    [EVENT, NONE, /Experiment transitioned from \w+ -> (Failed|Successful): /],
  ],
  'Clears a failed canary run': [
    [RUN_IN_STATUS, /^(\{\})$/, NONE, AFTER_A_VERDICT],
    [RUN_IN_STATUS, NONE, ANY, AFTER_A_VERDICT],
  ],
  'Keeps its state in status': [[/ annotations\.sluice\//, NONE]],
  'Keeps no record': [[/ annotations\.sluice\.dev\/record$/, NONE]],
  'Records Events that tell of no change': [
    [EVENT, /RolloutAddedToInformer|RolloutDeleted|Traffic weight updated (to 0)?$/, NONE],
    [EVENT, /(removed all|removing) managed routes|(set|to) headerRoute '(testers'$|&)/, NONE],
    [EVENT, /Traffic weight updated additional|AnalysisRunTerminating/, NONE],
    [/^Rollout\S+ event$/, /AnalysisRun(Pending|Successful): AnalysisRun /, NONE],
    [EVENT, /^Warning TrafficRoutingError: .* on virtualservices\..* the object has been modified/, NONE],
    [EVENT, /from 100 to 0$/, NONE, /pingPong @ 2/],
    [EVENT, /RolloutPaused/, NONE, /promote under spec\.paused @ 3/],
    [EVENT, /^Warning RolloutAborted: ReplicaSet/, NONE, /progressDeadlineAbort/],
  ],
  'Tells of a weight twice': [[EVENT, /desiredWeight|CreatingCanaryIngress|TrafficSplitCreated/, NONE]],
  'Has no Event for': [
    [EVENT, NONE, /(removed|removing|to) (header|mirror)Route '|ScalingDeployment/],
    [
      EVENT,
      NONE,
      /RolloutStepCompleted.*\((pause|analysis|experiment)\)/,
      /(skipped( step)?|step analysis: is inconclusive) @ 2/,
    ],
    [EVENT, NONE, /^Normal AnalysisRunSuccessful: AnalysisRun 'judge'/],
    [EVENT, NONE, /NewReplicaSetCreated/, /^workloadRef: .* @ 0/],
  ],
  'Adds to `revision-history`': [
    [/ annotations\.\S+\/revision-history$/, /^1(,1)*$/, NONE, /^workloadRef: /],
  ],
  'Records the Events of its writes': [
    [ORDER, WRITE],
    [ORDER, ANY, WRITE],
    [ORDER, /RolloutCompleted/, /RolloutResumed/],
  ],
  'Lists its annotations': [[/^Ingress\S+ annotations\.\S+\/managed-alb-annotations/, ANY, NONE]],
  'Counts a run that has never passed': [
    partingAt(/(terminated with nothing measured|has measured nothing) @ 2|^run: failures within the limit/),
    [
      /PromotionAnalysisRunStatus| event$/,
      /Successful|Terminated|-pre$/,
      ANY,
      /promotion analysis: is (skipped|aborted) @ 2/,
    ],
  ],
  'Gives an empty result': [partingAt(/^run: an empty result/)],
  'Lists a metric once': [
    [/ status\.metricResults\.score\.(name|phase)$/, NONE, /^(score|Running)$/, /nothing/],
  ],
  'Asks after a Job': [[/\.smoke\.measurements\.0\.resumeAt$/, 'TIME', NONE]],
  'Stores a measured value': [[/\.measurements\.0\.value$/, /./, /\*{5}/]],
  'Labels its pods with the hash': [[/(labels|marks|selector)\.sluice\/experiment/, NONE]],
  'Gives a weighted Service': [
    [/^Service\/\S+-(old|new) spec\.ports\./, ANY, ANY, /weights on/],
    [/^VirtualService\S+ spec\.http\.0\.route\.[23]\.destination\.port\.number$/, NONE, 80, /weights on/],
  ],
  'Starts the pods of an Experiment': [partingAt(/^experiment: a missing template/)],
};

export const isAllowed = (found: Difference) =>
  Object.values(ALLOWED).some((allowances) => allowances.some((one) => allows(one, found)));
