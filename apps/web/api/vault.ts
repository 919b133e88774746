// Encrypts what the browser keeps for a person, under a key that the gateway gives to them alone and that is held only in
// memory. WebCrypto will not do: plain-HTTP origins lack it, and an IndexedDB transaction ends while one waits for it.
import { chacha20poly1305 } from '@noble/ciphers/chacha.js';
import { bytesToHex, bytesToUtf8, hexToBytes, managedNonce, utf8ToBytes } from '@noble/ciphers/utils.js';
import { hmac } from 'fast-sha256';

/** Each message begins with its random nonce, whose 96 bits are enough for billions of messages under one key. */
const cipher = managedNonce(chacha20poly1305);

/** JSON would turn a draft's empty row into null, which means something else. No typed text holds a NUL. */
const UNDEFINED = '\0undefined';
const markUndefined = (_: string, value: unknown): unknown => (value === undefined ? UNDEFINED : value);

/** At the parent, since a reviver that returns nothing leaves a hole in a list. */
function restoreUndefined(_: string, value: unknown): unknown {
  if (value && typeof value === 'object')
    for (const [name, item] of Object.entries(value))
      if (item === UNDEFINED) Object.assign(value, { [name]: undefined });
  return value;
}

export interface Sealed {
  sealed: string;
  /** Someone else sealed it for its owner, under a key that is derived from this. */
  salt?: string;
}

export class Vault {
  constructor(
    /** A session's `id`. */
    readonly owner: string,
    private readonly key: string,
    private readonly salt?: string,
  ) {}

  encrypt(bytes: Uint8Array): Uint8Array<ArrayBuffer> {
    return cipher(hexToBytes(this.key)).encrypt(bytes) as Uint8Array<ArrayBuffer>;
  }

  /** Throws if the bytes are not this owner's. */
  decrypt(bytes: Uint8Array, salt?: string): Uint8Array<ArrayBuffer> {
    const key = hexToBytes(this.key);
    return cipher(salt ? hmac(key, utf8ToBytes(salt)) : key).decrypt(bytes) as Uint8Array<ArrayBuffer>;
  }

  seal(value: unknown): Sealed {
    return {
      sealed: bytesToHex(this.encrypt(utf8ToBytes(JSON.stringify(value, markUndefined)))),
      salt: this.salt,
    };
  }

  /** Nothing if it is not this owner's. */
  open({ sealed, salt }: Sealed): unknown {
    try {
      return JSON.parse(bytesToUtf8(this.decrypt(hexToBytes(sealed), salt)), restoreUndefined);
    } catch {
      return undefined;
    }
  }
}

let current: Vault | undefined;

/** That of whoever is signed in. */
export const currentVault = (): Vault | undefined => current;

export function setVault(vault: Vault | undefined): void {
  current = vault;
}

export function requireVault(): Vault {
  if (!current) throw new Error('Nobody is signed in.');
  return current;
}
