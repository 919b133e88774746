import { randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { z } from 'zod';
import { Z29cClient } from '../../../client/client';
import { CONFIG_NAME } from '../../../config/config';
import { ROLES } from '../../../protocol/api';
import { name } from '../../../protocol/fields';
import { parseInput } from '../../../protocol/problems';
import { devDestinations } from './config';
import { startDevProcess } from './dev-process';
import { DESTINATIONS, type Effect } from './effects';
import { SANDBOX_MAIL } from './mail';
import { Sandbox } from './sandbox';

const KINDS = [...DESTINATIONS, SANDBOX_MAIL] as const;
type Kind = (typeof KINDS)[number];

export interface StartSandboxOptions {
  /** A folder of your own templates. A relative path starts at the working directory. */
  templates?: string;
  /** More destinations, by the names that your code uses: the sandbox's kind that stands in, or an entry as in the config. */
  destinations?: Record<string, Kind | Record<string, unknown>>;
  /** More sections of the config, such as `defaults` or `nexus`. Paths in them must be absolute. */
  config?: Record<string, unknown>;
  /** Whose token `gateway` holds. `acme` by default. */
  subject?: string;
}

export type SandboxEffect = Omit<Effect, 'destination'> & {
  /** The name that the command used. */
  destination: string;
  /** The document as it arrived. A withdrawal has none. */
  bytes?: Buffer;
};

export interface RunningSandbox {
  /** It checks each command by the sandbox's config, and can upload. */
  client: Z29cClient;
  /** What has really arrived, oldest first: everywhere, at one destination, or under one effect key. */
  effects(destinationOrKey?: string): SandboxEffect[];
  /** The next document that is sent, to this destination or else to any, arrives, and the reply to it is lost. */
  loseNextReply(destination?: string): void;
  /** Stops everything, and removes its files. It is safe to repeat. */
  stop(): Promise<void>;
  /** The variables that lead another process, or `Z29cClient.fromEnvironment`, to this sandbox. */
  env: Record<string, string>;
  /** The HTTP API and the web app, with a token that has every role. */
  gateway: { url: string; token: string };
  temporalUi: string;
}

const section = z.record(z.string(), z.unknown());
const optionsSchema = z.strictObject({
  templates: z.string().min(1).optional(),
  destinations: z
    .record(name, z.union([z.enum(KINDS), section], `must be one of ${KINDS.join(', ')}, or a config entry`))
    .default({}),
  config: section.default({}),
  subject: z.string().default('acme'),
});

/** A real Temporal, a worker, a gateway and destinations that can lose a reply, on ports and files of their own. */
export async function startSandbox(options: StartSandboxOptions = {}): Promise<RunningSandbox> {
  const { templates, destinations, config, subject } = parseInput('options', optionsSchema, options);
  const directory = await mkdtemp(join(tmpdir(), 'z29c-sandbox-'));
  const parts: (() => Promise<unknown>)[] = [() => rm(directory, { recursive: true, force: true })];
  let stopping: Promise<void> | undefined;
  const stopParts = async (): Promise<void> => {
    for (const stopPart of parts) await stopPart();
  };
  const stop = (): Promise<void> => (stopping ??= stopParts());

  const servers = new Map<string, Sandbox>();
  /** The replies that are still to be lost, each by its destination. */
  const losses: (string | undefined)[] = [];
  const takeLoss = (destination: string): boolean => {
    const index = losses.findIndex((wanted) => (wanted ?? destination) === destination);
    return index >= 0 && losses.splice(index, 1).length > 0;
  };
  /** Each name has a server to itself, so that two of one kind keep their effects and their losses apart. */
  async function standIn(destination: string, kind: Kind): Promise<object | undefined> {
    const server = await Sandbox.start({
      directory: join(directory, 'effects', destination),
      mailName: destination,
      losesReply: () => takeLoss(destination),
    });
    parts.unshift(() => server.close());
    servers.set(destination, server);
    return devDestinations(server.url)[kind];
  }

  try {
    const entries: Record<string, object> = {};
    const wanted = { ...Object.fromEntries(KINDS.map((kind) => [kind, kind])), ...destinations };
    for (const [destination, given] of Object.entries(wanted)) {
      const entry = typeof given === 'string' ? await standIn(destination, given) : given;
      entries[destination] = { subjects: 'all', ...entry };
    }
    const token = randomUUID();
    const content = {
      store: { type: 'directory', path: 'store' },
      templates: templates && [{ path: resolve(templates), subjects: 'all' }],
      access: [{ token, subject, name: 'test', roles: ROLES }],
      ...config,
      destinations: { ...entries, ...Object(config.destinations) },
    };
    const configFile = join(directory, CONFIG_NAME);
    await writeFile(configFile, stringify(content, { aliasDuplicateObjects: false }));

    const { api, temporalUi, env, stop: stopDev } = await startDevProcess(directory, configFile);
    // After the destinations, so that the worker waits for none of their replies.
    parts.splice(-1, 0, stopDev);
    for (const server of servers.values()) server.gatewayUrl = api;
    const client = Z29cClient.fromEnvironment({ config: configFile }, env);
    parts.unshift(() => client.close());

    return {
      client,
      effects: (destinationOrKey) =>
        [...servers]
          .flatMap(([destination, server]) =>
            server
              .effects(destination === destinationOrKey ? undefined : destinationOrKey)
              .map((effect) => ({ ...effect, destination, bytes: server.readDocument(effect) })),
          )
          .sort((a, b) => a.at.localeCompare(b.at)),
      loseNextReply(destination) {
        if (destination !== undefined && !servers.has(destination))
          throw new Error(`The sandbox has no "${destination}". It has ${[...servers.keys()].join(', ')}.`);
        losses.push(destination);
      },
      stop,
      env,
      gateway: { url: api, token },
      temporalUi,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
