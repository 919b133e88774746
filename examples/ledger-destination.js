// A destination of your own, for an API that takes a document in two calls. In z29c.yaml:
//   ledger:
//     type: module
//     module: ./ledger-destination.js
//     options: { url: "https://ledger.example", token: "${LEDGER_TOKEN}" }
const { blocked, defineDestination, refused, z } = require('z29c/destination');

module.exports = defineDestination({
  options: z.strictObject({ url: z.url(), token: z.string() }),
  params: z.strictObject({ account: z.string().meta({ title: 'Account' }) }),
  endpoint: ({ url }) => url,

  // Asking for an upload link has no effect, so a failure here is simply tried again.
  async connect({ options, signal }) {
    const headers = { authorization: `Bearer ${options.token}` };
    const reply = await fetch(`${options.url}/upload-links`, { method: 'POST', headers, signal });
    if (reply.status === 401) return undefined;
    if (!reply.ok) throw new Error(`No upload link: HTTP ${reply.status}`);
    return (await reply.json()).link;
  },

  // If this throws or hangs, the outcome is unknown: it is not called again, and a person decides.
  async send({ document, params }, { session: link, signal }) {
    if (!link) return blocked('The ledger refused the token');
    const body = new FormData();
    body.set('account', params.account);
    const type = document.mediaType ?? 'application/pdf';
    body.set('file', new Blob([document.bytes], { type }), document.filename);
    // Following a redirect could send the document a second time.
    const reply = await fetch(link, { method: 'POST', body, signal, redirect: 'error' });
    if (reply.status === 422) return refused(await reply.text());
    if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
    return { reference: (await reply.json()).id };
  },
});
