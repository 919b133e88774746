import type { Rendered, Stopped } from '../documents';

/** What a process is started for. It takes only jobs with the same. */
export type Runtime =
  | { main: 'main.typ' }
  /** A browser sees the fonts that it was started with. `toolkit` differs when one of them does. */
  | { main: 'main.html'; browser: string; fonts: string[]; toolkit: string }
  /** A module cannot be unloaded, and must not see another template's data. */
  | { main: 'main.js'; folder: string; stamp: string };

/** The first message to a process. */
export interface RendererSetup {
  timeoutMs: number;
  memoryMb: number;
  runtime: Runtime;
  /** Its temporary folder, if it may start programs. They and the folder go when it does. */
  scratch?: string;
}

export interface RenderJob {
  runtime: Runtime;
  /** The same for jobs that differ only in their data. */
  identity: string;
  name: string;
  files: Record<string, Uint8Array>;
  library: Record<string, Uint8Array>;
  /** In the order in which they are tried for a character. The template's own have their names in its folder. */
  fonts: { path: string; name?: string }[];
  /** JSON text. */
  data: string;
}

/** A job that differs from its process's last one only in its data is sent as that data alone. */
export type RenderRequest = RenderJob | Pick<RenderJob, 'data'>;

export type RenderReply = Rendered | Stopped;

/** Renders one kind of template, inside a renderer process. */
export interface Engine {
  render(job: RenderJob): RenderReply | Promise<RenderReply>;
  /** The id of its browser, which leads a process group. */
  browser?: number;
  /** It can render no more. */
  isSpent?: boolean;
}

export type RendererMessage =
  | { type: 'ready'; browser?: number }
  /** `spent` asks for the process to be replaced: the allocator does not give back what a large render took. */
  | { type: 'reply'; reply: RenderReply; spent: boolean };

/** What the watchdog writes to `LIMIT_FD` before it kills its own process. A main.js may print anything. */
export type PassedLimit = 'time' | 'memory';
export const LIMIT_FD = 3;

/** In place of a job's number, once the watchdog has begun to end the process. */
export const ENDING = -1;
