import { isLoopback } from './loopback';

export interface Proxies {
  httpProxy: string;
  httpsProxy: string;
}

function proxyIn(variable: string): string {
  const text = (process.env[variable.toLowerCase()] || process.env[variable] || '').trim();
  const url = text && !text.includes('://') ? `http://${text}` : text;
  if (!url || /^https?:/i.test(url)) return url;
  // undici opens a SOCKS tunnel by itself, with no moment at which a claim could be made.
  throw new Error(`${variable} must name an HTTP proxy; change it, or unset it to connect directly`);
}

/** Options for undici's `EnvHttpProxyAgent`, which also reads `NO_PROXY`. Nothing when no proxy can apply. */
export function proxiesFor(hostname: string): Proxies | undefined {
  if (isLoopback(hostname)) return undefined;
  const proxies = { httpProxy: proxyIn('HTTP_PROXY'), httpsProxy: proxyIn('HTTPS_PROXY') };
  return proxies.httpProxy || proxies.httpsProxy ? proxies : undefined;
}
