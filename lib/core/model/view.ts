import * as z from 'zod';
import { recordEntry } from './record.ts';
import { ROLES } from './route.ts';
import { OUTCOMES } from './verdict.ts';
import { WAIT_KINDS } from './wait.ts';

const time = z.iso.datetime();

const podView = z.object({
  name: z.string(),
  state: z.enum(['available', 'ready', 'starting', 'terminating']),
  problem: z.string().optional().describe('Why it is not ready, such as Unschedulable or ImagePullBackOff.'),
  createdAt: time.optional(),
});

const revisionView = z.object({
  revision: z.int(),
  hash: z.string(),
  replicaSet: z.string(),
  role: z.enum(['stable', 'candidate', 'standby', 'old']),
  outcome: z
    .enum(OUTCOMES)
    .optional()
    .describe('How its last release ended. Absent if it has not, or nobody knows.'),
  good: z
    .boolean()
    .describe('It was once stable and has not been rejected since, so a rollback may return to it.'),
  images: z.array(z.string()),
  parts: z.array(z.string()).optional().describe('Its sluice/version and images, without registry hosts.'),
  size: z.int(),
  available: z.int(),
  traffic: z
    .number()
    .describe('Percent of the main traffic, read from the routes, or from pod counts without any.'),
  deadline: time.optional().describe('When it may shrink.'),
  createdAt: time.optional(),
  pods: z.array(podView),
});

const routeView = z.object({
  id: z.string(),
  kind: z.enum(['selector', 'split', 'match']),
  role: z.enum(ROLES),
  to: z.string().optional().describe('A hash or "all" for a selector; a selector for a match.'),
  joining: z.string().optional().describe('A second hash, while a load balancer takes up its pods.'),
  weights: z.record(z.string(), z.number()).optional().describe('Percent for each selector.'),
});

const waitView = z.object({
  kind: z.enum(WAIT_KINDS),
  gate: z.string().optional().describe('For the kind gate: its kind, and then its policy or alarm.'),
  subject: z.string().optional().describe('For the kind gate: words to complete "Waiting for".'),
  rejected: z.boolean().optional().describe('For a wave: the version has been rejected upstream.'),
  message: z.string(),
  remedy: z.string().optional(),
  since: time.optional(),
  until: time.optional(),
});

const measurementView = z.object({
  phase: z.string(),
  value: z.string().optional(),
  message: z.string().optional(),
  at: time.optional(),
});

const metricView = z.object({
  name: z.string(),
  phase: z.string(),
  dryRun: z.boolean().optional().describe('It is measured, and decides nothing.'),
  successCondition: z.string().optional().describe('With its arguments in place, but for Secrets.'),
  failureCondition: z.string().optional(),
  thresholds: z
    .array(z.number())
    .optional()
    .describe('The numbers that its conditions compare its values with.'),
  measurements: z.array(measurementView),
});

const runView = z.object({
  name: z.string(),
  kind: z.enum(['AnalysisRun', 'Experiment']),
  revision: z.int(),
  phase: z.string(),
  message: z.string().optional(),
  current: z.boolean().optional().describe('The present attempt goes by it.'),
  metrics: z.array(metricView).describe('A list has conditions only for the runs of an aborted attempt.'),
});

const stepView = z.object({
  text: z.string(),
  state: z.enum(['done', 'current', 'ahead']).describe('After an abort, each is ahead again.'),
  outcome: z
    .enum(['passed', 'skipped', 'stopped'])
    .optional()
    .describe('What became of it in the last attempt.'),
});

const stopView = z.object({
  at: time,
  by: z.enum(['person', 'sluice']),
  sender: z.string().optional().describe('The person, if they are known.'),
  reason: z.string().optional().describe('Their own words.'),
  cause: z.string().optional().describe("Sluice's."),
  runs: z.array(runView).describe('Those that failed this attempt, with only the metrics that decided.'),
});

const offerView = z.object({
  verb: z.enum(['rollback', 'abort', 'promote', 'resume', 'retry', 'approve']),
  full: z.boolean().optional(),
  toRevision: z.int().optional(),
  override: z.boolean().optional(),
  skipWaves: z.boolean().optional(),
  effect: z.string().describe('What it would do, for people.'),
});

const passageView = z.object({
  version: z
    .array(z.string())
    .describe("What its latest release brings. Empty if it changes only this cluster's settings."),
  parts: z
    .array(z.string())
    .describe("The spec's sluice/version and images. It has a follower's version if all of that is here."),
  after: z.array(z.object({ upstream: z.string(), seconds: z.number() })).describe('From sluice/after.'),
  bakeSeconds: z.number(),
  stableSince: time.optional().describe('Since when these parts have been stable.'),
  pauseSeconds: z
    .number()
    .describe('Of the timed pauses that have yet to begin, in this release or else the next.'),
  promotes: z.int().describe('Likewise, how many pauses only a promote ends.'),
});

/** What the API, the CLI and the dashboard show of a Rollout. */
export const rolloutView = z.object({
  namespace: z.string(),
  name: z.string(),
  labels: z.record(z.string(), z.string()).optional(),
  strategy: z.enum(['blueGreen', 'canary']).optional().describe('Absent if the spec is invalid.'),
  phase: z.enum(['Healthy', 'Progressing', 'Paused', 'Degraded']),
  message: z.string().optional(),
  replicas: z.int(),
  revision: z.int().describe('The revision that the spec asks for; 0 before the first.'),
  images: z.array(z.string()).describe('Those that the spec asks for, with a ReplicaSet or without.'),
  template: z
    .string()
    .optional()
    .describe('The SHA-256 of the pod template that the spec asks for. An approval is for one.'),
  step: z.int().optional().describe('As in status.currentStepIndex.'),
  steps: z.array(stepView),
  pin: z
    .string()
    .describe('Names the revision, attempt, gate and holds. A command that carries it applies only there.'),
  paused: z.boolean().optional().describe('spec.paused is set.'),
  aborted: z.boolean().describe('Also after a rollback.'),
  stop: stopView.optional().describe('Why it was aborted or rolled back.'),
  rolledBack: z
    .boolean()
    .describe('The revision that the spec asks for was stable, and has been rolled back.'),
  settling: z
    .boolean()
    .describe('A promotion has yet to be Healthy, so an abort is still taken, as a rollback.'),
  skipping: z.enum(['full', 'rollback']).optional().describe('Why the release under way runs no gate.'),
  rollbackTo: z
    .int()
    .optional()
    .describe('The revision that a rollback returns to. Absent if it would be refused.'),
  undoTo: z
    .int()
    .optional()
    .describe('The revision whose template an undo takes. Absent if it would be refused.'),
  revisions: z.array(revisionView).describe('Newest first.'),
  routes: z.array(routeView),
  runs: z.array(runView),
  waitingFor: z.array(waitView),
  passage: passageView.optional().describe('What a view of the fleet is put together from.'),
  cautions: z.array(z.string()).optional().describe('What holds nothing up, but may cost requests.'),
  lastCommand: z
    .object({ verb: z.string(), sender: z.string(), reason: z.string().optional(), at: time })
    .optional()
    .describe('The latest one sent through the API or the CLI.'),
  caller: z
    .object({
      name: z.string(),
      mayApprove: z.boolean(),
      mayOverride: z.boolean(),
      maySkipWaves: z.boolean(),
    })
    .optional()
    .describe(
      'Who asked, and whether their word would count. Only in a GET of one that an approver could help.',
    ),
  offers: z
    .array(offerView)
    .optional()
    .describe('The commands that would be taken at this pin, and are worth sending. Absent from a list.'),
  record: z
    .object({
      entries: z.array(recordEntry).describe('Oldest first.'),
      dropped: z.int().describe('How many more there have been.'),
    })
    .optional()
    .describe('Who did what, and how each release went. Absent from a list, or if it is of a newer format.'),
  observedAt: time.describe("The API server's clock, for countdowns."),
});

export type RolloutView = z.infer<typeof rolloutView>;
export type MetricView = z.infer<typeof metricView>;
export type OfferView = z.infer<typeof offerView>;
