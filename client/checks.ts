// Has a command checked before it is recorded, so that a mistake in it does not spend its key.
import { createRequire } from 'node:module';
import { z } from 'zod';
import { insecureSetting, requireTls } from '../config/insecure';
import { checkAnswerSchema, problemSchema } from '../protocol/api';
import { SECOND } from '../protocol/duration';
import { InvalidInputError, parseInput } from '../protocol/problems';
import type { SubmitOptions } from './submit';

export type Check = NonNullable<SubmitOptions['check']>;

const TIMEOUT_MS = 30 * SECOND;

const gatewaySchema = z
  .object({
    url: z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }),
    token: z.string().regex(/^[\x21-\x7e]+$/, "must be a token of the gateway's config"),
    insecure: insecureSetting,
  })
  .check(requireTls(({ url }) => ({ url })));
export type GatewayAddress = z.input<typeof gatewaySchema>;

export function checkAt(gateway: GatewayAddress): Check {
  const { url, token } = parseInput('options', gatewaySchema, gateway, ['gateway']);
  return async (command) => {
    const reply = await fetch(new URL('/v1/checks', url), {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: JSON.stringify(command),
      redirect: 'error',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const body = await reply.json().catch(() => undefined);
    if (reply.ok) return checkAnswerSchema.parse(body).known;
    const problem = problemSchema.safeParse(body).data;
    if (problem?.problems) throw new InvalidInputError('command', problem.problems);
    if (!problem || reply.status === 429 || reply.status >= 500)
      throw new Error(`the gateway answered the check with HTTP ${reply.status}`);
    throw new InvalidInputError('options', [
      { field: 'gateway', message: `refused the check: ${problem.detail}` },
    ]);
  };
}

/** Loaded only for the `config` option, and so that a service's bundler does not take in the renderer and the stores. */
export const loadPreflight = (): typeof import('../delivery/preflight') =>
  createRequire(__filename)('../delivery/preflight');
