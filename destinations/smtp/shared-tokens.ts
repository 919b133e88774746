// A server may replace a refresh token at each use, and revoke the account's consent if an old one comes again.
// So all workers keep the newest in the store, and one at a time uses it.
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { SECOND } from '../../protocol/duration';
import type { SharedValue } from '../adapter';

/** A turn outlasts a request for a token. After that, whoever took it has died. */
const TURN_MS = 45 * SECOND;
const POLL_MS = 200;
const SAVE_PAUSES_MS = [0, 200, SECOND, 3 * SECOND];

const accessSchema = z.object({ token: z.string(), until: z.number(), scope: z.string().optional() });
const stateSchema = z.object({
  refreshToken: z.string(),
  access: accessSchema.optional(),
  /** When a worker began to ask the server. */
  turnAt: z.number().optional(),
});
export type AccessToken = z.output<typeof accessSchema>;
type State = z.output<typeof stateSchema>;

export class SharedTokens {
  /** Granted while the store was away. It is the only copy of the newest refresh token. */
  private unsaved?: { spent: string; state: State };

  constructor(
    private readonly shared: SharedValue,
    private readonly firstRefreshToken: string,
  ) {}

  /** Another worker's access token if it is usable, and otherwise a new one. */
  async get(
    isUsable: (access: AccessToken) => boolean,
    refresh: (refreshToken: string) => Promise<{ access: AccessToken; refreshToken?: string }>,
  ): Promise<AccessToken> {
    for (;;) {
      await this.save();
      const { version, turnAt = 0, ...state } = await this.read();
      if (state.access && isUsable(state.access)) return state.access;
      if (Math.abs(Date.now() - turnAt) < TURN_MS) await sleep(POLL_MS);
      else if (await this.shared.replace(version, { ...state, turnAt: Date.now() })) {
        const spent = state.refreshToken;
        const { access, refreshToken = spent } = await refresh(spent).catch(async (error: unknown) => {
          await this.shared.replace(version + 1, state).catch(() => {});
          throw error;
        });
        this.unsaved = { spent, state: { refreshToken, access } };
        await this.saveSoon();
        return access;
      }
    }
  }

  private async read(): Promise<State & { version: number }> {
    const { version, value = { refreshToken: this.firstRefreshToken } } = await this.shared.read();
    return { version, ...stateSchema.parse(value) };
  }

  private async save(): Promise<void> {
    while (this.unsaved) {
      const { spent, state } = this.unsaved;
      const { version, refreshToken } = await this.read();
      if (refreshToken !== spent || (await this.shared.replace(version, state))) this.unsaved = undefined;
    }
  }

  /** If it throws, the next call saves first. */
  private async saveSoon(): Promise<void> {
    for (const pauseMs of SAVE_PAUSES_MS) {
      try {
        return await this.save();
      } catch {
        await sleep(pauseMs);
      }
    }
    await this.save();
  }
}
