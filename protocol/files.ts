// A command's files: its document at position 0, and then its attachments.
import { nameKey } from './filename';
import { DEFINITION_VERSION, FIRST_DEFINITION } from './names';
import type { Problem } from './problems';

export const MAX_ATTACHMENTS = 10;

/** Where one file comes from. */
export interface FileSource {
  filename?: string;
  template?: string;
  data?: Record<string, unknown>;
  upload?: string;
  from?: string;
  fromFile?: string;
  about?: Record<string, string | undefined>;
  version?: string;
}

export interface Files<File = FileSource> {
  document: File;
  attachments?: File[];
}

/** A mail's words, as a template composed them. */
export interface Message {
  subject: string;
  text?: string;
  html?: string;
}

export const NEEDS_TEMPLATE =
  'needs a document that a template made, or an upload with "about"; write "subject" and "text" instead';

/** The folder among the templates that holds the messages of uploads. No command can name it as its template. */
export const UPLOAD_TEMPLATE = '_upload';

/** What a document's messages and facts are made of. It takes a lineage too, where an upload's `about` is the `data`. */
export function findContent({
  template,
  about,
  data = about,
}: FileSource): Pick<FileSource, 'template' | 'data'> {
  return { template: template ?? (data && UPLOAD_TEMPLATE), data };
}

export const DEFAULT_MESSAGE = 'default';

interface MailStep {
  params?: Record<string, unknown>;
  files?: string[];
}

/**
 * The name of the message that a mail step sends, if its template has that. A step with no wording takes the default
 * one, unless it leaves out the document that this speaks of.
 */
export function chooseMessage(
  command: Files,
  { params = {}, files }: MailStep,
  definition = DEFINITION_VERSION,
): string | undefined {
  if (typeof params.message === 'string') return params.message;
  const hasWords = [params.subject, params.text, params.html].some((words) => String(words ?? '').trim());
  const sendsDocument = files?.some((name) => positionOfFile(filesOf(command), name) === 0) ?? true;
  return definition > FIRST_DEFINITION && !hasWords && sendsDocument ? DEFAULT_MESSAGE : undefined;
}

export const filesOf = <File = FileSource>({ document, attachments = [] }: Files<File>): File[] => [
  document,
  ...attachments,
];

export const uploadsOf = (command: Files): string[] => [
  ...new Set(filesOf(command).flatMap(({ upload }) => upload ?? [])),
];

/** The files as two commands are compared. Under a `version`, what is uploaded may have any bytes. */
export function withoutVersionedBytes<Given extends Files>(command: Given): Given {
  const { document, attachments } = command;
  if (document.version === undefined) return command;
  const blank = (file: FileSource): FileSource => (file.upload ? { ...file, upload: '' } : file);
  return {
    ...command,
    document: blank(document),
    ...(attachments && { attachments: attachments.map(blank) }),
  };
}

export const fieldOfFile = (position: number): string =>
  position ? `attachments[${position - 1}]` : 'document';

/** A template's problems name `document`, whichever file it made. */
export const inFile = (position: number, problems: Problem[]): Problem[] =>
  problems.map(({ field, message }) => ({
    field: field.replace(/^document/, fieldOfFile(position)),
    message,
  }));

/** -1 if no file has that name. */
export const positionOfFile = (files: { filename?: string }[], name: string): number =>
  files.findIndex(({ filename }) => filename !== undefined && nameKey(filename) === nameKey(name));

export function sharedNameProblems(files: { filename?: string }[]): Problem[] {
  if (files.length < 2) return [];
  const keys = files.map(({ filename }) => nameKey(filename));
  return keys.flatMap((key, position) =>
    keys.indexOf(key) < position
      ? {
          field: `${fieldOfFile(position)}.filename`,
          message: `is also the name of ${fieldOfFile(keys.indexOf(key))}; give each file its own`,
        }
      : [],
  );
}

/** The files of this host that a command names, by digest. */
export type LocalFiles = ReadonlyMap<string, Uint8Array>;
