import type { IncomingHttpHeaders } from 'node:http';
import { isLoopback } from './loopback';

const PROXY_HEADER = /^(forwarded|via|x-forwarded-.*|x-real-ip)$/;

/** False if the request names another machine, or came through a proxy, which makes any peer look local. */
export function isLocalRequest(headers: IncomingHttpHeaders): boolean {
  const { host, origin = 'http://localhost' } = headers;
  return (
    [`http://${host}`, origin].every((url) => isLoopback(URL.parse(url)?.hostname ?? '')) &&
    !Object.keys(headers).some((name) => PROXY_HEADER.test(name))
  );
}
