/** What a destination can do beyond sending. Each adds its cases to the suite. */
export type Capability =
  /** These three are the clauses of its contract. */
  | 'dedupe'
  | 'lookup'
  | 'withdraw'
  /** It tells a failure to connect from a lost reply. A module needs `connect` for that. */
  | 'connect'
  /** It tells refused credentials from other failures. */
  | 'credentials'
  /** It passes the document's name on. */
  | 'filenames'
  /** A second document cannot take the name of the first. */
  | 'exclusive-names'
  /** It takes a document that is not a PDF. */
  | 'any-type'
  /** It takes several files as one effect. */
  | 'several-files';

type Eventually<Value> = Value | Promise<Value>;

interface HeldFile {
  filename?: string;
  bytes: Uint8Array;
}

/** A destination that starts empty, and the means to look into it and to disturb it. */
export interface DestinationRig {
  /** As they would stand in the config. */
  settings: Record<string, unknown>;
  /** What relative paths in the settings start from. */
  directory?: string;
  params?: Record<string, unknown>;
  /** One item for each time that the destination really took a document, less those withdrawn. */
  held(): Eventually<(HeldFile & { attachments?: HeldFile[] })[]>;
  /** The next document is taken, and the reply to it is lost. Returns how to ask whether that happened. */
  loseReply(): () => boolean;
  /** Refuses connections. Returns how to end the outage. */
  goDown(): Eventually<() => unknown>;
  /** For `credentials`: the settings to change so that the destination refuses us. */
  wrongCredentials?: Record<string, unknown>;
  /** For `dedupe`: does what the end of the window does. */
  forgetKeys?(): unknown;
  close?(): unknown;
}
