// What a mail carries so that a report about it can be believed.

export const TOKEN_HEADER = 'X-Z29C-Token';

export const formatToken = (effectKey: string, secret: string): string => `z29c.${effectKey}.${secret}`;

/** The mail that a text is about: by its token, or failing that by its Message-ID, which proves nothing. */
export function identifyMail(text: string): { effectKey: string; secret?: string } | undefined {
  const [, effectKey, secret] =
    /z29c\.([0-9a-f]{32})\.([0-9a-f]{24})/.exec(text) ??
    // A reminder may name its invoice in In-Reply-To.
    /message-id:\s{0,9}<([0-9a-f]{32})@/i.exec(text) ??
    /<([0-9a-f]{32})@/.exec(text) ??
    [];
  return effectKey ? { effectKey, secret } : undefined;
}
