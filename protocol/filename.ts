import { extensionOf, mediaTypeOfName, PDF, usualExtension } from './media-types';

/** What most file systems allow. */
const MAX_NAME_BYTES = 255;

export const withoutExtension = (filename: string): string =>
  extensionOf(filename) ? filename.slice(0, filename.lastIndexOf('.')) : filename;

/** A file's name as destinations get it: one path segment, no control characters, ending as its type does. */
export function safeFilename(requested: string | undefined, workflowId: string, mediaType = PDF): string {
  const name = (requested ?? '').trim();
  const named = mediaTypeOfName(name);
  const extension = (named === mediaType && extensionOf(name)) || usualExtension(mediaType);
  // One spec may name every invoice "….pdf", whichever format its row asks for.
  const cleaned = (named === mediaType || named === PDF ? withoutExtension(name) : name)
    .replace(/[\p{Cc}\s]+/gu, ' ')
    // Bidirectional overrides can make a name read as another extension.
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, '')
    .replace(/[/\\:*?"<>|]/g, '-')
    .replace(/^[. ]+/, '');
  const room = new Uint8Array(MAX_NAME_BYTES - `.${extension}`.length);
  const { read } = new TextEncoder().encodeInto(cleaned, room);
  return `${cleaned.slice(0, read).trimEnd() || workflowId}.${extension}`;
}

/** Equal for two names that a recipient's disk could not tell apart. */
export const nameKey = (filename?: string): string => safeFilename(filename, '').toLowerCase();
