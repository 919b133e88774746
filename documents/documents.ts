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
  /** Lets a folder that names its subjects hold a `main.js`. */
  trusted?: boolean;
}

export interface DocumentSettings {
  /** The operator's. The built-in templates are always there. */
  templates?: TemplateFolder[];
  /** Absolute paths of further font folders or files, for every template. */
  fonts: string[];
  /** `browser` is Chromium's path, or its name on PATH. */
  render: { timeoutMs: number; memoryMb: number; browser?: string };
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
  cause: 'unknown-template' | 'template-error' | 'missing-glyph' | 'render-limit' | 'no-browser';
  message: string;
}

export const templateError = (message: string): Stopped => ({
  status: 'stopped',
  cause: 'template-error',
  message,
});

export const noBrowser = (message: string): Stopped => ({ status: 'stopped', cause: 'no-browser', message });

/** Throws any error that an operator cannot mend. */
export function stoppedBy(error: unknown): Stopped {
  if (error instanceof SetupError) return templateError(error.message);
  throw error;
}

export interface Rendered {
  status: 'rendered';
  bytes: Uint8Array;
  /** Left out for a PDF. */
  mediaType?: string;
  /** The PDF of an invoice that is XML. */
  readable?: Uint8Array;
  /** The program that made it, and its version. */
  renderer: string;
}

export type RenderResult =
  | (Rendered & {
      /** What its reader calls it, such as `Rechnung 1042`. */
      name?: string;
      templateDigest: string;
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
  /** `withUpload` adds the folder that holds the messages of uploads. */
  templates(subject?: string, withUpload?: boolean): Promise<TemplateInfo[]>;
  /** What is wrong with a new command's `document`, in fields such as `document.data.items[0].quantity`. */
  check(template: string, data: unknown, subject?: string): Promise<Problem[]>;
  /** As `check`, with the refusals apart from the problems, and with warnings. */
  inspect(template: string, data: unknown, subject?: string): Promise<DataCheck>;
  /**
   * Only a Typst template gives the same bytes for the same data. Lanes take turns; each subject has one.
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
