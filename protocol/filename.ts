/** Most file systems allow 255 bytes; the rest is for the extension. */
const MAX_STEM_BYTES = 251;

/** The document's name as destinations get it: one path segment, no control characters, ending in `.pdf`. */
export function safeFilename(requested: string | undefined, workflowId: string): string {
  const cleaned = (requested ?? '')
    .trim()
    .replace(/\.pdf$/i, '')
    .replace(/[\p{Cc}\s]+/gu, ' ')
    // Bidirectional overrides can make a name read as another extension.
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, '')
    .replace(/[/\\:*?"<>|]/g, '-')
    .replace(/^[. ]+/, '');
  const { read } = new TextEncoder().encodeInto(cleaned, new Uint8Array(MAX_STEM_BYTES));
  return `${cleaned.slice(0, read).trimEnd() || workflowId}.pdf`;
}
