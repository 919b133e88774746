// Has a command checked, and its files stored, before it is recorded, so that a mistake in it does not spend its key.
import { createRequire } from 'node:module';
import { z } from 'zod';
import { insecureSetting, requireTls } from '../config/insecure';
import { checkAnswerSchema, problemSchema, uploadAnswerSchema } from '../protocol/api';
import type { Command } from '../protocol/command';
import { MINUTE, SECOND } from '../protocol/duration';
import { InvalidInputError, isInvalidInput, parseInput } from '../protocol/problems';
import type { StartResult } from '../protocol/status';

/** The library's way to the store: through a gateway, or by the workers' config. */
export interface StoreAccess {
  /** `upload` stores the command's files. It is not called for a command that is answered from the store. */
  check(command: Command, upload?: () => Promise<unknown>): Promise<StartResult | undefined>;
  /** Returns the digest. A gateway takes the subject from its token. */
  upload(content: Uint8Array, subject?: string): Promise<string>;
}

/** An upload gets as long as a gateway gives a request. */
const CALLS = {
  check: { method: 'POST', path: '/v1/checks', type: 'application/json', timeoutMs: 30 * SECOND },
  upload: { method: 'PUT', path: '/v1/uploads', type: 'application/octet-stream', timeoutMs: 5 * MINUTE },
};

const gatewaySchema = z
  .object({
    url: z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }),
    token: z.string().regex(/^[\x21-\x7e]+$/, "must be a token of the gateway's config"),
    insecure: insecureSetting,
  })
  .check(requireTls(({ url }) => ({ url })));
export type GatewayAddress = z.input<typeof gatewaySchema>;

export function accessByGateway(gateway: GatewayAddress): StoreAccess {
  const { url, token } = parseInput('options', gatewaySchema, gateway, ['gateway']);

  async function call(what: keyof typeof CALLS, body: string | Uint8Array): Promise<unknown> {
    const { method, path, type, timeoutMs } = CALLS[what];
    const reply = await fetch(new URL(path, url), {
      method,
      headers: { authorization: `Bearer ${token}`, 'content-type': type },
      body,
      redirect: 'error',
      signal: AbortSignal.timeout(timeoutMs),
    });
    const answer = await reply.json().catch(() => undefined);
    if (reply.ok) return answer;
    const problem = problemSchema.safeParse(answer).data;
    if (problem?.problems) throw new InvalidInputError(what === 'check' ? 'command' : what, problem.problems);
    if (!problem || reply.status === 429 || reply.status >= 500)
      throw new Error(`the gateway answered the ${what} with HTTP ${reply.status}`);
    throw new InvalidInputError('options', [
      { field: 'gateway', message: `refused the ${what}: ${problem.detail}` },
    ]);
  }
  const ask = async (command: Command): Promise<StartResult | undefined> =>
    checkAnswerSchema.parse(await call('check', JSON.stringify(command))).known;

  return {
    async check(command, upload) {
      if (!upload) return ask(command);
      // Asked first, so that an erased document does not come back. A new command is refused for its missing files.
      const known = await ask(command).catch((error: unknown) => {
        if (!isInvalidInput(error) || !error.problems.some(({ field }) => field.endsWith('.upload')))
          throw error;
      });
      if (known) return known;
      await upload();
      return ask(command);
    },
    upload: async (content) => uploadAnswerSchema.parse(await call('upload', content)).upload,
  };
}

/** Loaded only for the `config` option, and so that a service's bundler does not take in the renderer and the stores. */
export const loadPreflight = (): typeof import('../delivery/preflight') =>
  createRequire(__filename)('../delivery/preflight');
