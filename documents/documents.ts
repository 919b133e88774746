import type { Problem } from '../protocol/problems';

export interface DocumentSettings {
  /** Absolute path of the operator's template folders. The built-in templates are always there. */
  templates?: string;
  /** Absolute paths of further font folders or files, for every template. */
  fonts: string[];
  render: { timeoutMs: number; memoryMb: number };
}

export interface TemplateInfo {
  name: string;
  /** Covers the source, schema, sample, images and fonts. */
  digest: string;
  /** The JSON Schema of its data. */
  schema: Record<string, unknown>;
  sample: unknown;
}

export type RenderResult =
  | { status: 'rendered'; bytes: Uint8Array; templateDigest: string; renderer: string }
  /** The data does not fit the template's schema, so trying again cannot help. */
  | { status: 'invalid-data'; problems: Problem[] }
  /** An operator can mend the cause, and the same data may then render. `message` gives the remedy. */
  | {
      status: 'stopped';
      cause: 'unknown-template' | 'template-error' | 'missing-glyph' | 'render-limit';
      message: string;
    };

/** Templates and the renderer. Creating one is cheap: a child process starts with the first render. */
export interface Documents {
  templates(): Promise<TemplateInfo[]>;
  /** What is wrong with a command's `document`, in fields such as `document.data.items[0].quantity`. */
  check(template: string, data: unknown): Promise<Problem[]>;
  /** What is valid, but more often a slip than meant, such as a rate of 0.2. None for data that `check` refuses. */
  warnings(template: string, data: unknown): Promise<Problem[]>;
  /** The same template and data give the same bytes, on any host and at any time. Subjects take turns. */
  render(template: string, data: unknown, subject?: string): Promise<RenderResult>;
  close(): Promise<void>;
}
