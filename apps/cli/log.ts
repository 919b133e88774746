import pino, { type Logger } from 'pino';
import { z } from 'zod';
import { parseInput } from '../../protocol/problems';

const levelSchema = z.enum(['debug', 'info', 'warn', 'error', 'silent']);

/** JSON lines on standard output, or on standard error when `--json` keeps that for one value. */
export function createLog(
  { json }: { json?: boolean },
  usual: z.output<typeof levelSchema> = 'info',
): Logger {
  const level = parseInput('environment', levelSchema, process.env.Z29C_LOG_LEVEL || usual, [
    'Z29C_LOG_LEVEL',
  ]);
  return pino({ level, timestamp: pino.stdTimeFunctions.isoTime }, pino.destination(json ? 2 : 1));
}
