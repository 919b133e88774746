// The web app's sealed records, by Node's own ciphers, so that the tests check the format too.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';

const [CIPHER, OPTIONS] = ['chacha20-poly1305', { authTagLength: 16 }] as const;

function deriveKey(storageKey: string, salt?: string) {
  const own = Buffer.from(storageKey, 'hex');
  return salt ? createHmac('sha256', own).update(salt).digest() : own;
}

function decrypt({ sealed, salt }, storageKey: string) {
  const bytes = Buffer.from(sealed, 'hex');
  const decipher = createDecipheriv(CIPHER, deriveKey(storageKey, salt), bytes.subarray(0, 12), OPTIONS);
  decipher.setAuthTag(bytes.subarray(-16));
  return String(Buffer.concat([decipher.update(bytes.subarray(12, -16)), decipher.final()]));
}

/** Nothing if the key does not open the record. */
export function openSealed(record, storageKey: string) {
  try {
    return JSON.parse(decrypt(record, storageKey), (_, value) =>
      value === '\0undefined' ? undefined : value,
    );
  } catch {
    return undefined;
  }
}

/** The record, with the JSON inside it edited. */
export function editSealed(record, storageKey: string, edit: (json: string) => string) {
  const nonce = randomBytes(12);
  const cipher = createCipheriv(CIPHER, deriveKey(storageKey, record.salt), nonce, OPTIONS);
  const bytes = [
    nonce,
    cipher.update(edit(decrypt(record, storageKey))),
    cipher.final(),
    cipher.getAuthTag(),
  ];
  return { ...record, sealed: Buffer.concat(bytes).toString('hex') };
}
