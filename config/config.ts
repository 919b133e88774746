import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { name } from '../protocol/fields';
import { InvalidInputError, parseInput } from '../protocol/problems';
import { fillIn, type Sources } from './secrets';
import { requireSubjects } from './subjects';
import { readYamlFile } from './yaml-file';

export const CONFIG_NAME = 'z29c.yaml';

const section = z.unknown().optional();

/** Each section's own schema stands beside the code that uses it. */
export const outline = z.strictObject(
  {
    store: section,
    index: section,
    templates: section,
    fonts: section,
    render: section,
    defaults: section,
    destinations: z.record(name, z.looseObject({ type: z.string() })).nullish(),
    notifications: section,
    access: section,
    gateway: section,
    nexus: section,
    metrics: section,
  },
  {
    error: (issue) =>
      issue.code === 'invalid_type' ? 'must be a YAML mapping with "store" and "destinations"' : undefined,
  },
);

/**
 * The operator's file. A section's secrets are read only when the section is, so a reviewer who wants
 * the evidence needs no destination's password.
 */
export class Config {
  readonly directory: string;
  /** The type of each destination, by its name. */
  readonly destinationTypes: ReadonlyMap<string, string>;
  private readonly content: unknown;
  private readonly sources: Sources;

  /** `content` is the file's value, for a program that builds its config in code. */
  constructor(content: unknown, { directory = '.', env = process.env }: Partial<Sources> = {}) {
    const { destinations } = parseInput('config', outline, content);
    this.content = content;
    this.directory = resolve(directory);
    this.sources = { directory: this.directory, env };
    this.destinationTypes = new Map(Object.entries(destinations ?? {}).map(([key, { type }]) => [key, type]));
    requireSubjects((path) => this.written(path));
  }

  /** What another process needs to make the same config. */
  toSources(): Sources & { content: unknown } {
    return { content: this.content, directory: this.directory, env: { ...this.sources.env } };
  }

  /** The value at `path` as it was written, with its placeholders. */
  written(path: readonly string[]): unknown {
    return (
      path.reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], this.content) ??
      undefined
    );
  }

  /** The value at `path` with today's secrets, which are also added to `secrets`. */
  filled(path: readonly string[], secrets = new Set<string>()): unknown {
    return fillIn(this.written(path), path, this.sources, secrets);
  }

  read<Schema extends z.ZodType>(path: readonly string[], schema: Schema): z.output<Schema> {
    return parseInput('config', schema, this.filled(path), path);
  }
}

export const dataDirectory = (env = process.env): string => resolve(env.Z29C_DATA_DIR || '.z29c');

/** The file that was named, else the working directory's, else the one that `z29c dev` wrote. */
export function findConfig(file?: string, env = process.env): string | undefined {
  return file || env.Z29C_CONFIG || [CONFIG_NAME, join(dataDirectory(env), CONFIG_NAME)].find(existsSync);
}

export function loadConfig(file?: string, env = process.env): Config {
  const path = findConfig(file, env);
  if (!path) {
    const message = 'is not in this folder; name one with --config or Z29C_CONFIG, or run "z29c init"';
    throw new InvalidInputError('config', [{ field: CONFIG_NAME, message }]);
  }
  return new Config(readYamlFile('config', path), { directory: dirname(path), env });
}
