import { hash } from 'node:crypto';
import { utils } from 'ssh2';
import { z } from 'zod';
import { count } from '../../config/numbers';
import { nameTemplate, needsOverwriteCheck } from '../placeholders';
import { commonSettings, folderContract, oneOrMore } from '../settings';

/** As `ssh-keygen -l` prints it. */
export const computeFingerprint = (key: Buffer): string =>
  `SHA256:${hash('sha256', key, 'base64').replace(/=+$/, '')}`;

const HOST_KEY_ADVICE =
  'must be the server\'s key, as "SHA256:…" or as a line of known_hosts. Ask its owner, and compare with: ssh-keyscan HOST | ssh-keygen -lf -';

/** Fingerprints or public keys, alone or within the lines that OpenSSH's tools print. */
const hostKeys = z.string({ error: HOST_KEY_ADVICE }).transform((text, context) => {
  const lines = text.replace(/^\s*(#|@revoked|@cert-authority).*$/gm, '');
  const found = [
    ...(lines.match(/SHA256:[A-Za-z0-9+/]{43}(?![A-Za-z0-9+/])/g) ?? []),
    ...[...lines.matchAll(/(?:ssh|ecdsa)-\S+\s+(AAAA\S+)/g)].map(([, key = '']) =>
      computeFingerprint(Buffer.from(key, 'base64')),
    ),
  ];
  if (!found.length) context.addIssue({ code: 'custom', message: HOST_KEY_ADVICE });
  return found;
});

export const sftpSettings = commonSettings
  .extend({
    host: z
      .union([z.hostname(), z.ipv6()], {
        error: 'must be a host name or address alone; put a port in "port"',
      })
      .describe("The server's name or address."),
    port: count
      .refine((port) => port <= 65_535, 'must be at most 65535')
      .default(22)
      .describe("The server's port."),
    user: z.string().min(1).describe('The account to sign in to.'),
    privateKey: z.string().optional().describe("The private key's text. Give a key, a password or both."),
    passphrase: z.string().optional().describe("The key's passphrase."),
    password: z.string().min(1).optional().describe("The account's password."),
    hostKey: oneOrMore(hostKeys)
      .transform((lists) => lists.flat())
      .describe("The server's `SHA256:…` fingerprint or its line of `known_hosts`, or a list."),
    directory: z.string().min(1).default('.').describe('The folder that receives the files.'),
    temporaryDirectory: z
      .string()
      .min(1)
      .optional()
      .describe('Where uploads wait until they are whole, on the same file system.'),
    upload: z
      .enum(['rename', 'direct'])
      .default('rename')
      .describe(
        '`rename` moves a whole file into place. `direct` writes under the final name, for an account that may not rename.',
      ),
    overwriteCheck: z
      .boolean()
      .default(true)
      .describe(
        'Tests that the server refuses to overwrite a file. Turn it off only if no two documents can share a name.',
      ),
    name: nameTemplate
      .refine((name) => !/[/\\]/.test(name), 'must not hold a folder; put that in "directory"')
      .default('{filename}'),
    contract: folderContract.optional(),
  })
  // A probe would leave files where the partner takes them.
  .refine((settings) => settings.upload !== 'direct' || !needsOverwriteCheck(settings), {
    path: ['name'],
    error:
      'must hold {effectKey} with "upload: direct", which cannot test whether the server overwrites; or set "overwriteCheck: false" if no two documents can share a name',
  })
  .refine(({ upload, temporaryDirectory }) => upload !== 'direct' || !temporaryDirectory, {
    path: ['temporaryDirectory'],
    error: 'has no use with "upload: direct"; remove one of them',
  })
  .superRefine(({ privateKey, passphrase, password }, context) => {
    const refuse = (message: string): void =>
      context.addIssue({ code: 'custom', path: ['privateKey'], message });
    if (privateKey === undefined)
      return password ? undefined : refuse('is required, unless there is a "password"');
    const key = utils.parseKey(privateKey, passphrase);
    if (!('isPrivateKey' in key))
      refuse(
        `cannot be read (${key.message}); write "\${file:PATH}", and add its "passphrase" if it has one`,
      );
    else if (!key.isPrivateKey()) refuse('is a public key; name the file without .pub');
  });
export type SftpSettings = z.output<typeof sftpSettings>;
