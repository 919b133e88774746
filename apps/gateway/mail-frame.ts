// The page in which the web app shows a mail's HTML. That needs inline styles, which the app's own policy forbids.
import { hash } from 'node:crypto';
import type { FastifyInstance } from 'fastify';

/**
 * A script that DOMParser made never runs, and no policy stops a refresh or a link that connects ahead.
 * It says its height, since the app cannot look inside.
 */
const SCRIPT = `const tell = () => parent.postMessage(document.documentElement.offsetHeight, '*');
addEventListener('message', ({ source, data }) => {
  if (source !== parent) return;
  const mail = new DOMParser().parseFromString(data, 'text/html');
  for (const each of mail.querySelectorAll('meta[http-equiv], link')) each.remove();
  document.documentElement.replaceWith(mail.documentElement);
  tell();
});
addEventListener('resize', tell);
addEventListener('click', (event) => event.preventDefault());`;

/** It has no origin and loads nothing, so a mail's HTML can neither reach the app nor report that it was seen. */
const POLICY = [
  'sandbox allow-scripts',
  "default-src 'none'",
  `script-src 'sha256-${hash('sha256', SCRIPT, 'base64')}'`,
  "style-src 'unsafe-inline'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'self'",
].join('; ');

export function mountMailFrame(app: FastifyInstance): void {
  app.get('/mail-frame', (_, reply) =>
    reply
      .type('text/html; charset=utf-8')
      .headers({ 'content-security-policy': POLICY, 'x-frame-options': 'SAMEORIGIN' })
      .send(`<!doctype html><html lang="en"><title>Message</title><script>${SCRIPT}</script></html>`),
  );
}
