// How to reach PostgreSQL: shared by the store and the index.
import type { ClientConfig, Pool } from 'pg';
import { z } from 'zod';
import { MINUTE, SECOND } from '../protocol/duration';
import { isLoopback } from './loopback';

/** Also the longest wait for one of a full pool's connections. */
const CONNECT_TIMEOUT_MS = 10 * SECOND;
const QUERY_TIMEOUT_MS = MINUTE;
/** Below the idle limits of load balancers and NAT gateways, which drop a connection without a word. */
const KEEP_ALIVE_MS = 30 * SECOND;

/** A Unix socket's URL may have a user and no host. */
const parseUrl = (text: string): URL | null => URL.parse(text.replace('@/', '@localhost/'));

function isPostgresUrl(text: string): boolean {
  const url = /^postgres(ql)?:\/\//.test(text) && parseUrl(text);
  // A late "@" is the end of a password, whose start would be taken for the port, and shown in errors.
  return Boolean(url && !url.hash && !(url.pathname || url.search).includes('@'));
}

/** Which database it is, without the credentials. */
export function describeDatabase(text: string): string {
  const url = parseUrl(text);
  return `postgres://${url?.searchParams.get('host') ?? url?.host}${url?.pathname}`;
}

/** The message never quotes the value, which holds a password. */
export const postgresUrl = z
  .string()
  .refine(
    isPostgresUrl,
    'must be like postgres://USER:PASSWORD@HOST:5432/DATABASE, with any "/", "?" or "#" in the password percent-encoded',
  )
  .describe(
    'The database, as `postgres://USER:PASSWORD@HOST/NAME`, with the password percent-encoded. Beyond loopback it uses TLS: add `?sslrootcert=FILE` for a private authority, or `?sslmode=disable` for no TLS.',
  );

/** The driver's own default is no TLS. An `sslmode` in the URL overrides this. */
const needsTls = (host: string): boolean =>
  !host.startsWith('/') &&
  !isLoopback(host) &&
  !['disable', 'no-verify'].includes(process.env.PGSSLMODE ?? '');

function addTlsAdvice(error: Error): void {
  if (error.message.includes('does not support SSL'))
    error.message += '. Turn TLS on there or, if you trust the network, add ?sslmode=disable to the URL';
  else if (/self.signed certificate|unable to (verify|get)/.test(error.message))
    error.message += ". Name the server's authority by adding ?sslrootcert=FILE to the URL";
}

export interface PoolOptions {
  /** The most connections that it opens. */
  max: number;
  /** How long to wait for a query's answer; a minute unless stated, and 0 for ever. The server is not told to stop. */
  queryTimeoutMs?: number;
  /** What `pg_stat_activity` shows, unless the URL has an `application_name`. */
  applicationName?: string;
}

/** Connects at the first query. Idle connections keep no process alive, so calling `end` is optional. */
export function openPool(
  url: string,
  { max, queryTimeoutMs = QUERY_TIMEOUT_MS, applicationName = 'z29c' }: PoolOptions,
): Pool {
  // Loaded late, since every command reads the settings and few need the driver.
  const pg = require('pg') as typeof import('pg');
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  class Client extends pg.Client {
    constructor(config?: ClientConfig) {
      // The driver says which host it is, since the query or PGHOST may name it.
      super(needsTls(new pg.Client(config).host) ? { ...config, ssl: true } : config);
      this.connection.on('error', addTlsAdvice);
      // When the driver gives up a login, as for want of a password, it leaves the socket open.
      this.connection.on('error', () => this.connection.stream.destroy());
    }
  }
  const pool = new pg.Pool({
    Client,
    connectionString: url,
    max,
    types,
    application_name: applicationName,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: queryTimeoutMs,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    allowExitOnIdle: true,
  });
  // An error event with no listener ends the process. Whoever has a query on that connection is told anyway.
  const ignore = (): void => {};
  return pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
}
