import type { Command } from 'commander';
import type { Context } from './context';

export const EXIT = {
  done: 0,
  /** Refused, failed or only partly done. */
  refused: 1,
  badInput: 2,
  needsPerson: 3,
  /** Pending, or could not tell: repeat with the same key. */
  unknown: 4,
} as const;
export type Exit = (typeof EXIT)[keyof typeof EXIT];

export interface Result {
  /** Printed with `--json`. */
  json: unknown;
  text: string;
  exit?: Exit;
}

export interface CommonOptions {
  json?: boolean;
  config?: string;
}

/** What each file in commands/ exports as `command`. */
export interface CliCommand<Options = object> {
  /** Declares its arguments and flags. `--json` and `--config` are there already. */
  configure(command: Command): void;
  /** A command that keeps running prints for itself, and returns nothing. */
  run(args: string[], options: Options & CommonOptions, context: Context): Promise<Result | undefined>;
}

/** Users' and destinations' text must not steer the terminal. */
export const printable = (text: string): string =>
  text.replace(/[^\P{Cc}\n]|[\u2028-\u202e\u2066-\u2069]/gu, '\ufffd');

/** For a value within a line: a line break in it could forge the next. */
export const oneLine = (text: string): string => text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' ');

/** Both leave out what is empty or false. */
export const lines = (...texts: unknown[]): string => texts.filter(Boolean).join('\n');
export const paragraphs = (...texts: unknown[]): string => texts.filter(Boolean).join('\n\n');

export const failure = (exit: Exit, type: string, text: string, more?: object): Required<Result> => ({
  json: { error: { type, message: text, ...more } },
  text,
  exit,
});

/** On standard error, so that `--json` still prints one value. */
export function warn(text: string): void {
  process.stderr.write(`${printable(oneLine(`Warning: ${text}`))}\n`);
}

export function print({ json, text }: Result, options: CommonOptions): void {
  process.stdout.write(`${options.json ? JSON.stringify(json, null, 2) : printable(text)}\n`);
}
