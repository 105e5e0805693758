import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { optionsOf } from '../lib/deploy/stack/options.ts';
import type { Invoked } from './host-child.ts';

const DAYS = 365 / 12;
export const MONTH = { ticks: DAYS * 24 * 60, releases: DAYS * 100 };

/** Dollars: list prices in us-east-1, for arm64, with no free tier. */
const PRICE = { gigabyteSecond: 0.0000133334, invocation: 0.2e-6, queueRequest: 0.4e-6, httpRequest: 1e-6 };
/** Lambda's pollers hold five long polls of 20 s open, and empty ones are billed. */
const IDLE_QUEUE_REQUESTS = (5 * DAYS * 86_400) / 20;
/** Sent, received and deleted. */
const REQUESTS_PER_MESSAGE = 3;
const MEGABYTES_PER_CORE = 1769;

export interface Use {
  megabyteMs: number;
  invocations: number;
  messages: number;
  httpRequests: number;
}

export function dollarsOf({ megabyteMs, invocations, messages, httpRequests }: Use): number {
  return (
    (megabyteMs / 1024 / 1000) * PRICE.gigabyteSecond +
    invocations * PRICE.invocation +
    (IDLE_QUEUE_REQUESTS + messages * REQUESTS_PER_MESSAGE) * PRICE.queueRequest +
    httpRequests * PRICE.httpRequest
  );
}

/** Lambda gives a function a share of a core in proportion to its memory, which stretches its CPU time. */
export function billedMsOf({ wallMs, cpuMs }: Invoked, memoryMb: number): number {
  return wallMs + cpuMs * Math.max(0, MEGABYTES_PER_CORE / memoryMb - 1);
}

export interface StackSettings {
  memoryMb: Record<'tick' | 'onManifestChange', number>;
  watchSeconds: number;
}

/** The defaults that serverless.yml deploys. */
export function stackSettings(): StackSettings {
  const { provider } = parse(readFileSync(new URL('../serverless.yml', import.meta.url), 'utf8'), {
    logLevel: 'error',
  });
  const { tickMemory, watchSeconds } = optionsOf({ SLUICE_CLUSTERS: 'bench' });
  return { memoryMb: { tick: tickMemory, onManifestChange: provider.memorySize }, watchSeconds };
}
