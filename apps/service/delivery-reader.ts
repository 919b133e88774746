// One delivery's status, for whoever has both the store and Temporal.
import { TemporalStoreRegistry } from '../../client/store-registry';
import type { Temporal } from '../../client/temporal';
import type { IndexSources } from '../../delivery/index/rebuild';
import { contentOf } from '../../delivery/index/rows';
import { interrupted, type Loaded, loadDelivery, makeStatus } from '../../delivery/load';
import type { Command } from '../../protocol/command';
import type { Snapshot } from '../../protocol/snapshot';
import { isOpen } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import { readStoreId } from '../../store/identity';
import { wasLost } from '../../store/lost-deliveries';
import { StoreUnavailableError, throwUnavailable } from '../../store/store';

class LostRowError extends Error {
  override readonly name = 'LostRowError';

  constructor(workflowId: string) {
    super(
      `${workflowId} may have been sent by an express batch, whose records were lost when the store was restored. Run that batch again to put it on record. It is not sent again unasked.`,
    );
  }
}

export class DeliveryReader {
  private verifiedId?: string;

  constructor(
    private readonly temporal: Temporal,
    private readonly sources: Omit<IndexSources, 'index'>,
  ) {}

  /** Nothing only when neither has a record. It throws if one that cannot be asked, or that was restored, might have known more. */
  async status(workflowId: string): Promise<Status | undefined> {
    const [asked] = await Promise.allSettled([this.sources.runs.read(workflowId)]);
    const run = asked.status === 'fulfilled' ? asked.value?.snapshot : undefined;
    // While the store is away, the memo is the latest copy, and says that the delivery is blocked.
    const loaded = await (run
      ? loadDelivery(this.sources, workflowId).catch(() => undefined)
      : this.load(workflowId));
    const status = makeStatus(workflowId, loaded, run);
    if (asked.status === 'rejected' && (!status || isOpen(status.state))) throw asked.reason;
    if (!status && (await wasLost(this.sources.store, workflowId).catch(throwUnavailable)))
      throw new LostRowError(workflowId);
    if (run || !status || !loaded || 'erasedAt' in loaded) return status;
    const { document } = contentOf(this.sources, loaded.command, loaded.artifact);
    return { ...status, document, archived: asked.status === 'fulfilled' || undefined };
  }

  /** The start of a run that rebuilds the delivery from this store, and sends nothing until an action moves it on. */
  async start(workflowId: string): Promise<{ command: Command; snapshot: Snapshot } | undefined> {
    const storeId = await readStoreId(this.sources.store).catch(throwUnavailable);
    const loaded = await this.load(workflowId);
    if (!loaded || 'erasedAt' in loaded) return undefined;
    return { command: loaded.command, snapshot: { ...interrupted(loaded.snapshot), storeId } };
  }

  /** A volume that is not mounted, or another installation's store, has no record either. That is no answer. */
  private async load(workflowId: string): Promise<Loaded> {
    const storeId = await readStoreId(this.sources.store).catch(throwUnavailable);
    const loaded = await loadDelivery(this.sources, workflowId).catch(throwUnavailable);
    if (loaded || (storeId && storeId === this.verifiedId)) return loaded;
    const known = await new TemporalStoreRegistry(this.temporal).read();
    if (known && (!storeId || storeId !== (known.id ?? storeId)))
      throw new StoreUnavailableError('it is not mounted, or the config names another');
    if (known) this.verifiedId = storeId;
    return undefined;
  }
}
