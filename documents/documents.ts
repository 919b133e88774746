import type { Titles } from '../protocol/document-facts';
import type { Message } from '../protocol/files';
import type { Problem } from '../protocol/problems';
import type { DataCheck } from './data-schema';
import { SetupError } from './folder';

/** Each folder inside it is a template. */
export interface TemplateFolder {
  /** Absolute. */
  path: string;
  /** Those that may use it. Missing when every subject may. */
  subjects?: string[];
}

export interface DocumentSettings {
  /** The operator's. The built-in templates are always there. */
  templates?: TemplateFolder[];
  /** Absolute paths of further font folders or files, for every template. */
  fonts: string[];
  render: { timeoutMs: number; memoryMb: number };
  /** What lies under the data of a subject's commands for a template. */
  defaults?(subject: string, template: string): Record<string, unknown> | undefined;
}

export interface TemplateInfo {
  name: string;
  /** Covers the source, schema, sample, images and fonts. */
  digest: string;
  /** The JSON Schema of its data. */
  schema: Record<string, unknown>;
  sample: unknown;
  /** The names of its messages. */
  messages?: string[];
  titles?: Titles;
  /** Those of the subject that was asked about. */
  defaults?: Record<string, unknown>;
}

export const IN_DEFAULTS = ', in the config\'s "defaults"';
export const liesInDefaults = ({ message }: Problem): boolean => message.endsWith(IN_DEFAULTS);

/** An operator can mend the cause, and the same data may then work. `message` gives the remedy. */
export interface Stopped {
  status: 'stopped';
  cause: 'unknown-template' | 'template-error' | 'missing-glyph' | 'render-limit';
  message: string;
}

export const templateError = (message: string): Stopped => ({
  status: 'stopped',
  cause: 'template-error',
  message,
});

/** Throws any error that an operator cannot mend. */
export function stoppedBy(error: unknown): Stopped {
  if (error instanceof SetupError) return templateError(error.message);
  throw error;
}

export interface Rendered {
  status: 'rendered';
  bytes: Uint8Array;
  /** These two are set for an invoice that is XML. `readable` is its PDF. */
  mediaType?: string;
  readable?: Uint8Array;
}

export type RenderResult =
  | (Rendered & {
      /** What its reader calls it, such as `Rechnung 1042`. */
      name?: string;
      templateDigest: string;
      renderer: string;
      /** Those that lay under the data. */
      defaults?: Record<string, unknown>;
    })
  /** The data does not fit the template's schema. `mayFitElsewhere`: a default, or another version of the template, could mend that. */
  | { status: 'invalid-data'; problems: Problem[]; mayFitElsewhere?: boolean }
  | Stopped;

export type MessageResult =
  /** `refusal` says why a new command may not ask for this message. */
  | { status: 'composed'; message: Message; refusal?: string }
  /** `isMissing`: the template has no message of that name, or is itself gone. */
  | (Stopped & { isMissing?: boolean });

/**
 * Templates and the renderer. Creating one is cheap: a child process starts with the first render. The `subject`
 * decides which templates there are, and its defaults lie under the data. With none, there are those that all share.
 */
export interface Documents {
  templates(subject?: string): Promise<TemplateInfo[]>;
  /** What is wrong with a new command's `document`, in fields such as `document.data.items[0].quantity`. */
  check(template: string, data: unknown, subject?: string): Promise<Problem[]>;
  /** As `check`, with the refusals apart from the problems, and with warnings. */
  inspect(template: string, data: unknown, subject?: string): Promise<DataCheck>;
  /**
   * The same template and data give the same bytes, on any host and at any time. Lanes take turns; each subject has one.
   * The data is held to the rules of the `definition` that accepted it, which is today's by default.
   */
  render(
    template: string,
    data: unknown,
    subject?: string,
    lane?: string,
    definition?: number,
  ): Promise<RenderResult>;
  /** One of the template's messages, in the data's locale. It does not check the data. Stored data `hasDefaults` already. */
  message(
    template: string,
    data: unknown,
    name: string,
    subject: string,
    hasDefaults?: boolean,
  ): Promise<MessageResult>;
  close(): Promise<void>;
}
