// A delivery that Temporal has forgotten, as the store has it.
import type { Z29cClient } from '../../client/client';
import { isNamed } from '../../client/errors';
import { TemporalStoreRegistry } from '../../client/store-registry';
import { contentOf, type RowSources } from '../../delivery/index/rows';
import { erasedStatus, readStored, withoutRun } from '../../delivery/load';
import type { Command } from '../../protocol/command';
import { presentStatus } from '../../protocol/present';
import { messageOf } from '../../protocol/problems';
import type { Snapshot } from '../../protocol/snapshot';
import type { Status } from '../../protocol/status';
import { readStoreId } from '../../store/identity';

export class StoreUnavailableError extends Error {
  override readonly name = 'StoreUnavailableError';

  constructor(cause: string) {
    super(`Temporal has no run of this delivery, and the store could not be asked: ${cause}`);
  }
}

export class Archive {
  private verifiedId?: string;

  constructor(
    private readonly client: Z29cClient,
    private readonly sources: RowSources,
  ) {}

  async status(workflowId: string): Promise<Status | undefined> {
    const { stored } = await this.read(workflowId);
    if (!stored || 'erasedAt' in stored) return stored && erasedStatus(workflowId, stored);
    const { document } = contentOf(this.sources, stored.command);
    return { ...presentStatus(workflowId, withoutRun(stored.snapshot)), document, archived: true };
  }

  /** The start of a run that rebuilds the delivery from this store, and sends nothing until an action moves it on. */
  async start(workflowId: string): Promise<{ command: Command; snapshot: Snapshot } | undefined> {
    const { stored, storeId } = await this.read(workflowId);
    if (!stored || 'erasedAt' in stored) return undefined;
    return { command: stored.command, snapshot: { ...withoutRun(stored.snapshot), storeId } };
  }

  private async read(
    workflowId: string,
  ): Promise<{ stored: Awaited<ReturnType<typeof readStored>>; storeId?: string }> {
    const ask = async (): ReturnType<Archive['read']> => ({
      storeId: await readStoreId(this.sources.store),
      stored: await readStored(this.sources, workflowId),
    });
    const found = await ask().catch((error: unknown) => {
      throw isNamed(error, 'DamagedRecordError') ? error : new StoreUnavailableError(messageOf(error));
    });
    if (found.stored || (found.storeId && found.storeId === this.verifiedId)) return found;
    // A volume that is not mounted, or another installation's store, has no record either.
    const known = await new TemporalStoreRegistry(this.client.temporal).read();
    if (known && (!found.storeId || found.storeId !== (known.id ?? found.storeId)))
      throw new StoreUnavailableError('it is not mounted, or the config names another');
    if (known) this.verifiedId = found.storeId;
    return found;
  }
}
