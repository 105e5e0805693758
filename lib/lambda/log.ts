import type { Clock } from '../cluster/clock.ts';
import type { Log, LogFields } from '../reconcile/context.ts';

type Level = keyof Log;

function logOf(record: (level: Level, message: string, fields?: LogFields) => void): Log {
  return {
    info: (message: string, fields?: LogFields): void => record('info', message, fields),
    warn: (message: string, fields?: LogFields): void => record('warn', message, fields),
    error: (message: string, fields?: LogFields): void => record('error', message, fields),
  };
}

export const silentLog: Log = logOf(() => undefined);

/** Not `console`, whose lines Lambda prefixes with text that stops CloudWatch from reading metrics in them. */
export function printLine(line: string): void {
  process.stdout.write(`${line}\n`);
}

/**
 * One JSON object a line. An error is logged by its message alone: its properties may hold a signed request.
 * Powertools' Logger (2.36) prints every property of an error, an `authorization` header included.
 */
export function jsonLog(clock: Clock, write: (line: string) => void = printLine): Log {
  return logOf((level, message, fields) => {
    const head = { timestamp: new Date(clock.now()).toISOString(), level: level.toUpperCase(), message };
    const line = { ...head, ...fields, ...head };
    write(JSON.stringify(line, (_, value) => (value instanceof Error ? value.message : value)));
  });
}

/** A field without a value does not hide the common one, such as the caller of a request. */
export function logWith(log: Log, common: LogFields): Log {
  return logOf((level, message, fields = {}) => {
    const given = Object.entries(fields).filter(([, value]) => value !== undefined);
    log[level](message, { ...common, ...Object.fromEntries(given) });
  });
}
