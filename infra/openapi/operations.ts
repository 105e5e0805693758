import * as z from 'zod';
import type { Finding } from '../../lib/core/manifest/finding.ts';
import { rolloutView } from '../../lib/core/model/view.ts';
import { approveBody } from '../../lib/lambda/http/approve.ts';
import { imageBody } from '../../lib/lambda/http/changes.ts';
import { COMMAND_BODIES } from '../../lib/lambda/http/commands.ts';
import type { RouteName } from '../../lib/lambda/http/routes.ts';
import { check } from '../../lib/operations/doctor/diagnosis.ts';

const finding = z.object({
  document: z.int().describe('From 1, counting only documents that hold something.'),
  line: z.int(),
  object: z.string().optional().describe('Such as Rollout/web.'),
  field: z.string().optional(),
  message: z.string(),
  remedy: z.string().optional(),
}) satisfies z.ZodType<Finding>;

export const REPLIES = {
  Rollout: rolloutView,
  Rollouts: z.object({
    rollouts: z.array(rolloutView),
    continue: z.string().optional().describe('Asks for the next page, if there is one.'),
  }),
  Clusters: z.object({ clusters: z.array(z.string()) }),
  Applied: z.object({
    applied: z.array(
      z.object({
        kind: z.string(),
        name: z.string(),
        action: z.enum(['created', 'configured', 'unchanged']),
      }),
    ),
    warnings: z.array(finding),
  }),
  Objects: z.object({ items: z.array(z.looseObject({ apiVersion: z.string(), kind: z.string() })) }),
  Checks: z.object({ version: z.string().describe('Of the functions.'), items: z.array(check) }),
  Problem: z.object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    detail: z.string().describe('The cause and the remedy.'),
    problems: z.array(finding).optional().describe('Each fault in a manifest.'),
  }),
};

export interface Operation {
  summary: string;
  body?: z.ZodType | 'manifests';
  reply: keyof typeof REPLIES;
}

const command = (verb: keyof typeof COMMAND_BODIES, summary: string): Operation => ({
  summary,
  body: COMMAND_BODIES[verb],
  reply: 'Rollout',
});

export const OPERATIONS: Record<RouteName, Operation> = {
  manifests: { summary: 'Validate all the manifests, then apply them', body: 'manifests', reply: 'Applied' },
  snapshot: {
    summary: 'Read what a release of these manifests would read',
    body: 'manifests',
    reply: 'Objects',
  },
  checks: { summary: 'Check that the functions can work on this cluster', reply: 'Checks' },
  clusters: {
    summary: 'Name the clusters that Sluice serves; the cluster and the namespace may each be "-"',
    reply: 'Clusters',
  },
  list: { summary: 'List Rollouts; the namespace "-" stands for all', reply: 'Rollouts' },
  get: { summary: 'Show a Rollout and what it waits for', reply: 'Rollout' },
  image: { summary: 'Release new images', body: imageBody, reply: 'Rollout' },
  notice: { summary: 'Step a Rollout now', reply: 'Rollout' },
  promote: command('promote', 'Lift one hold, or pass every gate'),
  retry: command('retry', 'Start an aborted release again'),
  resume: command('resume', 'Lift a pause that was set by hand, and pass no gate'),
  restart: command('restart', 'Replace the pods'),
  approve: {
    summary: "Approve the release in the caller's name, or let it past freezes and windows",
    body: approveBody,
    reply: 'Rollout',
  },
  abort: command('abort', 'Return traffic to the stable revision'),
  rollback: command(
    'rollback',
    'Make the last good revision stable again, with no gate and no edit to the spec',
  ),
  pause: command('pause', 'Hold a release until it is resumed'),
  undo: command('undo', 'Put an earlier template in the spec, and so release it'),
};
