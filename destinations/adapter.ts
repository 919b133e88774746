import type { z } from 'zod';
import type { Message } from '../protocol/files';
import type { Finding, IncomingReport, Outcome } from '../protocol/journal';
import type { CommonSettings } from './settings';

export type { Finding, IncomingReport, Outcome };

export interface FileFacts {
  filename: string;
  digest: string;
  size: number;
  /** Left out for a PDF. */
  mediaType?: string;
}

export type SentFile = FileFacts & { bytes: Uint8Array };

/** Everything here is the same on every attempt under one key. */
export interface Shipment<Params> {
  effectKey: string;
  workflowId: string;
  stepId: string;
  /** When the intent was recorded: the date to use in a request that may be repeated under its key. */
  recordedAt: string;
  params: Params;
  /** The first of the step's files. */
  document: FileFacts;
  /** The others. Only a destination that says that it takes several gets any. */
  attachments?: FileFacts[];
  /** For a mail, the one that `params.message` names. */
  message?: Message;
}

export type Sending<Params> = Omit<Shipment<Params>, 'document' | 'attachments'> & {
  document: SentFile;
  attachments?: SentFile[];
  /** Set when the request is to ask for reports. An unsigned one is believed only if it returns this. */
  reportSecret?: string;
  /** A mail has waited long enough for recipients that the relay defers, and is to go to the others. */
  leavesOutDeferred?: boolean;
};

/** `effectKey` is the withdrawal's own; `deliveredKey` is that of the send it takes back. */
export type Withdrawing<Params> = Shipment<Params> & { deliveredKey: string; reference?: string };

export interface Call {
  /** Aborts at the destination's timeout. Stop at once, and close the connection. */
  signal: AbortSignal;
}

export interface Refusal {
  address: string;
  reply: string;
}

export interface EffectCall extends Call {
  /**
   * Await it just before the first byte that can cause the effect. If it throws, send nothing. `refused` is stored with
   * the claim, so that a lost reply does not hide whom the send left out.
   */
  claim(refused?: Refusal[]): Promise<void>;
}

export interface EventRequest {
  headers: Record<string, string | string[] | undefined>;
  body: Buffer;
  /** For a signature that does not cover its event. False if any gateway has seen it with another. */
  bindSignature(use: { signature: string; expiresAt: number; event: unknown }): Promise<boolean>;
}

export interface MailboxPlace {
  uidValidity: string;
  uid: number;
  /** Earlier mails that the server did not return. */
  unread?: number[];
}

/** Reports that must be fetched: an IMAP folder, or a provider's list. */
export interface ReportMailbox {
  /** Changes when the settings name another mailbox. */
  identity: string;
  everyMs: number;
  /** Oldest first, from after `place`. If that is missing or was renumbered, from the day of `since`. */
  read(
    place: MailboxPlace | undefined,
    since: Date,
  ): AsyncIterable<{ mails: number; reports: IncomingReport[]; place: MailboxPlace }>;
}

/**
 * The way to one destination. An error before the claim had no effect, and one after it is unknown;
 * return `no-effect` after the claim only for a clear answer. An adapter never retries.
 */
export interface Adapter<Params = unknown> {
  /** Where effects go, for people to read. It is kept in the journal, less any secrets. */
  endpoint: string;
  /** What else the settings put into a request, credentials aside. A change while in doubt means review. */
  fingerprint?: unknown;
  /** The adapter calls `claim` itself. Otherwise the claim is made before `send` and `withdraw` are called. */
  claimsItself?: boolean;
  /** Credentials that stand in the settings, to be blanked out of messages like those from placeholders. */
  secrets?: string[];
  /** A document has a name there, which a second one must never take from it. */
  exclusiveNames?: boolean;
  /** Its references are made from the settings and never from a reply, so nothing in them is blanked out. */
  ownReferences?: boolean;
  /** A withdrawal finds the document by the receipt's reference alone, so it cannot be made without one. */
  withdrawsByReference?: boolean;
  /** Set if it reports later: how long a lost reply waits for that. */
  reportWaitMs?: number;
  mailbox?: ReportMailbox;
  /** Nothing if the request is not from the destination. Throws an `InvalidInputError` if it cannot be read. */
  readEvent?(request: EventRequest): IncomingReport[] | undefined | Promise<IncomingReport[] | undefined>;
  /** By name, what can be tried without sending anything. Each says what it found, or throws. */
  checks?: Record<string, (call: Call) => Promise<string>>;
  send(sending: Sending<Params>, call: EffectCall): Promise<Outcome>;
  lookup?(shipment: Shipment<Params>, call: Call): Promise<Finding>;
  withdraw?(withdrawing: Withdrawing<Params>, call: EffectCall): Promise<Outcome>;
}

/** What the config's `type` names. */
export interface DestinationType<Settings extends CommonSettings = CommonSettings, Params = unknown> {
  settings: z.ZodType<Settings>;
  /** Checks a delivery's `params`. It reads no secret, so that any process can refuse bad ones. */
  paramsFor(destination: WrittenDestination): z.ZodType<Params>;
  /** Its steps send every file by default, and may name a message of the template. */
  isMail?: boolean;
  /** Whether one request can carry several files, as a mail always can. It reads no secret. */
  takesSeveralFiles?(destination: WrittenDestination): boolean;
  /** Called again whenever a secret has changed. It must not connect. */
  open(settings: Settings, context: OpenContext): Adapter<Params> | Promise<Adapter<Params>>;
}

export interface WrittenDestination {
  name: string;
  /** What relative paths start from. */
  directory: string;
  /** Its settings, unchecked, with their placeholders. */
  written: Record<string, unknown>;
  /** The params were accepted earlier, perhaps by looser rules. A look-up and a withdrawal still need them. */
  recorded: boolean;
  /** One setting with its placeholders filled in. */
  read<Value>(setting: string, schema: z.ZodType<Value>): Value;
}

/** A value that all workers share. It is stored encrypted. */
export interface SharedValue {
  read(): Promise<{ version: number; value?: unknown }>;
  /** False if someone else has replaced that version. */
  replace(version: number, value: unknown): Promise<boolean>;
}

/** Gives the value that this secret of the config names and opens. */
export type Vault = (secret: string) => Promise<SharedValue>;

export interface OpenContext {
  /** Missing in a process that only reads the settings. */
  vault?: Vault;
  /** The destination's name in the config. */
  name: string;
  /** What relative paths start from. */
  directory: string;
  /** Whether the setting at this path below the destination comes from `${file:…}`, and so may rotate. */
  rotates(...path: string[]): boolean;
  /** The values of the settings' placeholders. */
  secrets: readonly string[];
}
