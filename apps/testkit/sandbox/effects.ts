import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { extensionOf } from '../../../protocol/media-types';

export const DESTINATIONS = ['keyed', 'lookup', 'opaque'] as const;
export type DestinationName = (typeof DESTINATIONS)[number];

const effectSchema = z.object({
  destination: z.enum([...DESTINATIONS, 'mail']),
  kind: z.enum(['document', 'withdrawal']),
  reference: z.string(),
  /** The request's `Idempotency-Key`. Only `keyed` drops repeats by it; all three keep it so that tests can count. */
  key: z.string(),
  requestDigest: z.string(),
  documentDigest: z.string().optional(),
  filename: z.string().optional(),
  /** The reference of the document that a withdrawal takes back. */
  withdraws: z.string().optional(),
  mail: z
    .object({
      recipients: z.array(z.string()),
      subject: z.string().optional(),
      text: z.string().optional(),
      headers: z.record(z.string(), z.string()),
    })
    .optional(),
  at: z.string(),
});
/** Something that really happened at a destination. */
export type Effect = z.output<typeof effectSchema>;

/** A document must not take the name of its effect's own file. */
const storedEnding = (filename?: string): string =>
  (extensionOf(filename) ?? 'pdf').replace('json', 'json.txt');

/** The effects, each in one file. Commits are synchronous, so no two requests interleave. */
export class Effects {
  readonly all: Effect[];
  private readonly byKey = new Map<string, Effect>();

  constructor(private readonly directory: string) {
    mkdirSync(directory, { recursive: true });
    this.all = readdirSync(directory)
      .filter((name) => name.endsWith('.json'))
      .map((name) => effectSchema.parse(JSON.parse(readFileSync(join(directory, name), 'utf8'))))
      .sort((a, b) => a.at.localeCompare(b.at));
    for (const effect of this.all) this.index(effect);
  }

  latest(destination: DestinationName, key: string): Effect | undefined {
    return this.byKey.get(`${destination} ${key}`);
  }

  readDocument({ kind, reference, filename }: Effect): Buffer | undefined {
    if (kind !== 'document') return undefined;
    return readFileSync(join(this.directory, `${reference}.${storedEnding(filename)}`));
  }

  /** The rename commits the key, the request's digest and the result together. */
  commit(fields: Omit<Effect, 'reference' | 'at'>, document?: Uint8Array): Effect {
    const reference = `${fields.destination}-${String(this.all.length + 1).padStart(4, '0')}`;
    const effect: Effect = { ...fields, reference, at: new Date().toISOString() };
    const path = join(this.directory, reference);
    if (document) writeFileSync(`${path}.${storedEnding(effect.filename)}`, document);
    writeFileSync(`${path}.tmp`, JSON.stringify(effect), { flush: true });
    renameSync(`${path}.tmp`, `${path}.json`);
    const directory = openSync(this.directory, 'r');
    fsyncSync(directory);
    closeSync(directory);
    this.all.push(effect);
    this.index(effect);
    return effect;
  }

  private index(effect: Effect): void {
    this.byKey.set(`${effect.destination} ${effect.key}`, effect);
  }
}
