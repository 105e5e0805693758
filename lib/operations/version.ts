import manifest from '../../package.json' with { type: 'json' };
import type { Diagnosis } from './doctor/diagnosis.ts';

export const VERSION: string = manifest.version;

/** The only version whose functions and stack do not name theirs. */
export const FIRST_VERSION = '0.1.0';

export function isNewer(one: string, other: string): boolean {
  // By numbers, and a pre-release such as 1.0.0-rc.1 before its release.
  const keyOf = (version: string): string => (version.includes('-') ? version : `${version}-z`);
  return keyOf(one).localeCompare(keyOf(other), 'en', { numeric: true }) > 0;
}

/** Sets the CLI's version beside the functions'. */
export function versionsOf(functions: string | undefined): Diagnosis {
  const name = 'sluice';
  if (functions === undefined)
    return {
      name,
      state: 'unknown',
      message: `the CLI is ${VERSION}; only the API can tell the functions' version`,
    };
  if (functions === VERSION)
    return { name, state: 'ok', message: `the CLI and the functions are ${VERSION}` };
  return {
    name,
    state: 'warning',
    message: `the versions differ: the CLI is ${VERSION}, and the functions are ${functions}`,
    remedy: isNewer(functions, VERSION)
      ? `install version ${functions} of the CLI`
      : 'upgrade the functions with `sluice deploy` or Terraform; until then they refuse what is newer than they are',
  };
}
