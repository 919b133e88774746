import type { UseQueryOptions } from '@tanstack/react-query';
import type { z } from 'zod';
import { type BatchStatus, batchStatusSchema } from '../../../protocol/batch';
import { MINUTE } from '../../../protocol/duration';
import { type Call, describeError, fetchJson, GatewayProblem } from '../api/http';
import { jsonQuery, POLL_MS } from '../api/queries';
import { currentCaller } from '../api/session';

/** The gateway gives a sheet four minutes. */
const SHEET_TIMEOUT_MS = 5 * MINUTE;

export type Target = Pick<BatchStatus, 'name' | 'run'>;

export function apiPath({ name, run }: Target, rest = '', query: Record<string, string> = {}): string {
  const search = new URLSearchParams({ ...query, ...(run !== undefined && { run: String(run) }) });
  return `batches/${encodeURIComponent(name)}${rest}${search.size ? `?${search}` : ''}`;
}

export const batchQuery = (target: Target): UseQueryOptions<BatchStatus> => ({
  ...jsonQuery(batchStatusSchema, apiPath(target)),
  refetchInterval: ({ state }) => (state.data?.state === 'sending' ? POLL_MS.moving : POLL_MS.waiting),
});

export interface ChosenSheet {
  /** Tells one choice of a file from the next. */
  id: string;
  file: File;
  encoding?: string;
  sheet?: string;
}

export type SheetFields = Record<string, string | File | undefined>;

export function postSheet<Schema extends z.ZodType>(
  schema: Schema,
  path: string,
  fields: SheetFields,
  call: Call,
): Promise<z.output<Schema>> {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.set(name, value);
  return fetchJson(schema, path, {
    method: 'POST',
    caller: currentCaller(),
    body,
    timeoutMs: SHEET_TIMEOUT_MS,
    ...call,
  });
}

/** The gateway's advice names the flags of the command line, and here they are fields. */
export const inFormWords = (message: string): string =>
  message
    .replace(/pass --encoding[^,]*, such as[^,]*/, 'choose its text encoding')
    .replace(/choose one with --sheet/, 'choose one above');

/** Whether the gateway said that it did nothing. After any other failure it may have. */
export const isRefusal = (error: unknown): error is GatewayProblem =>
  error instanceof GatewayProblem && error.problem.status < 500;

/** The gateway calls the ZIP `files`. */
const formatField = (field: string): string => (field === 'files' ? 'The ZIP ' : field && `${field}: `);

export function failureText(error: unknown): string {
  if (!isRefusal(error)) return describeError(error);
  const { problems, detail } = error.problem;
  return inFormWords(
    problems?.map(({ field, message }) => `${formatField(field)}${message}.`).join(' ') ?? detail,
  );
}
