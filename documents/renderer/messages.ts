import type { Rendered, Stopped } from '../documents';

export interface RenderJob {
  /** The same for jobs that differ only in their data. */
  identity: string;
  name: string;
  files: Record<string, Uint8Array>;
  library: Record<string, Uint8Array>;
  /** Paths, in the order in which they are tried for a character. */
  fonts: string[];
  /** JSON text. */
  data: string;
}

/** A job that differs from its process's last one only in its data is sent as that data alone. */
export type RenderRequest = RenderJob | Pick<RenderJob, 'data'>;

export type RenderReply = Rendered | Stopped;

/** `spent` asks for the process to be replaced: the allocator does not give back what a large render took. */
export type RendererMessage = 'ready' | { reply: RenderReply; spent: boolean };

/** What the watchdog prints before it kills its own process. */
export type PassedLimit = 'time' | 'memory';
