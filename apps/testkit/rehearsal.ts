import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { advance } from '../../activities/advance';
import type { Dependencies } from '../../activities/dependencies';
import { Config } from '../../config/config';
import { type Destination, openDestination } from '../../destinations/destinations';
import type { StepResult } from '../../protocol/activities';
import { iso, systemClock } from '../../protocol/clock';
import { commandDigest, parseCommand } from '../../protocol/command';
import { safeFilename } from '../../protocol/filename';
import { workflowIdOf } from '../../protocol/identity';
import type { Entry } from '../../protocol/journal';
import { mediaTypeOfName, PDF } from '../../protocol/media-types';
import { DEFINITION_VERSION } from '../../protocol/names';
import type { StepView } from '../../protocol/snapshot';
import { StepJournals } from '../../store/journal';
import { filesIn, type NewFile, writeArtifact, writeIntent } from '../../store/records';
import { vaultIn } from '../../store/sealed-value';
import { MemoryStore } from './memory-store';

const NAME = 'tested';
/** Of a backoff, only this much is really waited. It lets a request that is still at work finish. */
const REAL_BACKOFF_MS = 50;

/** A PDF of one empty page, unlike any other. */
export function samplePdf(): Buffer {
  const objects = [
    '<</Type/Catalog/Pages 2 0 R>>',
    '<</Type/Pages/Kids[3 0 R]/Count 1>>',
    '<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]>>',
  ];
  // The high bytes and the mixed line ends show a transport that treats the file as text.
  let text = `%PDF-1.4\n%\xe2\xe3\xcf\xd3\r\n%${randomUUID()}\n`;
  let index = 'xref\n0 4\n0000000000 65535 f \n';
  objects.forEach((body, at) => {
    index += `${String(text.length).padStart(10, '0')} 00000 n \n`;
    text += `${at + 1} 0 obj\n${body}\nendobj\n`;
  });
  return Buffer.from(
    `${text}${index}trailer\n<</Size 4/Root 1 0 R>>\nstartxref\n${text.length}\n%%EOF\n`,
    'latin1',
  );
}

export interface RehearsalOptions {
  /** One destination, as it would stand in the config. */
  settings: Record<string, unknown>;
  /** What its relative paths start from. */
  directory?: string;
  params?: Record<string, unknown>;
  filename?: string;
  bytes?: Uint8Array;
  /** By default, the document is a PDF. */
  mediaType?: string;
  /** Further files, which its step names along with the document. */
  attachments?: { filename: string; bytes: Uint8Array }[];
}

/** One delivery through the worker's own journal and decisions, with no Temporal and a clock that can skip. */
export class Rehearsal {
  readonly bytes: Uint8Array;
  readonly workflowId: string;
  destination!: Destination;
  private readonly key = randomUUID();
  private readonly store = new MemoryStore();
  private skippedMs = 0;

  private constructor(private readonly options: RehearsalOptions) {
    this.bytes = options.bytes ?? samplePdf();
    this.workflowId = workflowIdOf(NAME, this.key);
  }

  /** Throws an `InvalidInputError` for bad settings or params. Nothing is sent yet. */
  static async of(options: RehearsalOptions): Promise<Rehearsal> {
    const rehearsal = new Rehearsal(options);
    await rehearsal.reconfigure({});
    await rehearsal.record();
    return rehearsal;
  }

  /** Lays these settings over the first ones, as an operator's edit would. */
  async reconfigure(changes: Record<string, unknown>): Promise<void> {
    const { settings, directory } = this.options;
    const config = new Config({ destinations: { [NAME]: { ...settings, ...changes } } }, { directory });
    this.destination = (await openDestination(
      config,
      NAME,
      vaultIn(() => this.store),
    )) as Destination;
  }

  skip(ms: number): void {
    this.skippedMs += ms;
  }

  /** The next move, if it is due: at most one call to the destination. */
  move(): Promise<StepResult> {
    const needed: Omit<Dependencies, 'documents' | 'runs'> & { runs: Pick<Dependencies['runs'], 'refresh'> } =
      {
        store: this.store,
        storeId: NAME,
        clock: { ...systemClock, now: () => Date.now() + this.skippedMs },
        destinations: { names: [NAME], get: async () => this.destination },
        runs: { refresh: async () => {} },
        log: { info() {}, warn() {} },
        newAttemptId: randomUUID,
      };
    const input = { stepId: NAME, storeId: NAME, queued: true };
    return advance(needed as Dependencies, this.workflowId, input);
  }

  /** Moves until the step has settled, is blocked or needs a person. */
  async run(): Promise<StepView> {
    for (;;) {
      const { view, plan } = await this.move();
      if (!['waiting', 'sending', 'checking'].includes(view.state)) return view;
      const waitMs = plan.inMs ?? 0;
      // A destination takes its time to settle whatever our clock says.
      const realMs = view.reason?.code === 'looking-up' ? waitMs : Math.min(waitMs, REAL_BACKOFF_MS);
      await sleep(realMs);
      this.skip(waitMs - realMs);
    }
  }

  async journal(): Promise<readonly Entry[]> {
    return (await new StepJournals(this.store, this.workflowId, NAME).refresh()).send.ledger.entries;
  }

  private async record(): Promise<void> {
    const { params = {}, filename, attachments = [] } = this.options;
    this.destination.parseParams(params);
    const at = iso(Date.now());
    const fileOf = (content: Uint8Array, name: string | undefined, mediaType = PDF): NewFile => {
      return {
        content,
        filename: safeFilename(name, this.workflowId, mediaType),
        mediaType: mediaType === PDF ? undefined : mediaType,
        lineage: { definition: DEFINITION_VERSION, inputDigest: NAME },
      };
    };
    const files = {
      document: fileOf(this.bytes, filename, this.options.mediaType),
      attachments: attachments.map((each) =>
        fileOf(each.bytes, each.filename, mediaTypeOfName(each.filename)),
      ),
    };
    const stored = filesIn(await writeArtifact(this.store, this.workflowId, files, { at }));
    const [document, ...others] = stored.map((file) => ({ filename: file.filename, upload: file.digest }));
    const names = others.length ? stored.map((file) => file.filename) : undefined;
    const deliveries = [{ destination: NAME, params, files: names }];
    const command = parseCommand({ subject: NAME, key: this.key, document, attachments: others, deliveries });
    await writeIntent(this.store, this.workflowId, {
      v: 3,
      definition: DEFINITION_VERSION,
      digest: commandDigest(command),
      recordedAt: at,
      keyExpiresAt: at,
      command,
    });
  }
}
