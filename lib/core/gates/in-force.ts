import type { Instant } from '../kube/kube.ts';
import type { Guard } from '../model/guard.ts';
import { hasThawed } from './freeze.ts';
import { isOpenAt } from './window.ts';

/** Whether a guard has anything to ask of a release at this time. */
export function isInForce(guard: Guard, now: Instant): boolean {
  if (guard.kind === 'freeze') return !hasThawed(guard.until, now);
  return guard.kind !== 'window' || !guard.windows.some((window) => isOpenAt(window, now));
}
