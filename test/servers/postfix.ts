// Postfix and Dovecot on loopback, from a folder of their own. Postfix has no SMTP client here, so no mail can leave.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ImapFlow } from 'imapflow';
import { freePort } from '../support/ports';
import { MAILBOX_USER, oauthRig } from '../support/stand-ins/oauth';
import { proxied, QUICK } from '../support/stand-ins/serving';
import { accepts, startServer } from './server';

const MASTER = '/usr/lib/postfix/sbin/master';
const PASSWORD = 'the-mailbox-password';
/** `nobody` owns the mail. */
const OWNER = 65534;

const mainCf = (root: string, policyPort: number) => `compatibility_level = 3.6
queue_directory = ${root}/queue
data_directory = ${root}/data
maillog_file_prefixes = ${root}
maillog_file = ${root}/postfix.log
myhostname = mail.example.com
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mydestination =
alias_maps =
default_transport = error
relay_transport = error
smtpd_peername_lookup = no
in_flow_delay = 0
queue_run_delay = 1s
smtpd_reject_unlisted_recipient = no
smtpd_sasl_auth_enable = yes
smtpd_sasl_type = dovecot
smtpd_sasl_path = ${root}/auth
smtpd_recipient_restrictions = check_policy_service inet:127.0.0.1:${policyPort}, permit_sasl_authenticated, reject
virtual_mailbox_domains = example.com
virtual_mailbox_base = ${root}/mail
virtual_mailbox_maps = inline:{ ${MAILBOX_USER}=billing/, ana@example.com=ana/, bo@example.com=bo/ }
virtual_uid_maps = static:${OWNER}
virtual_gid_maps = static:${OWNER}
`;

const masterCf = (port: number) => `127.0.0.1:${port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
error unix - - n - - error
retry unix - - n - - error
virtual unix - n n - - virtual
anvil unix - - n - 1 anvil
proxymap unix - - n - - proxymap
postlog unix-dgram n - n - 1 postlogd
`;

const dovecotConf = (root: string, port: number) => `base_dir = ${root}/run
state_dir = ${root}/state
log_path = ${root}/dovecot.log
protocols = imap
listen = 127.0.0.1
ssl = no
disable_plaintext_auth = no
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:${root}/mail/%n
namespace inbox {
  inbox = yes
  mailbox Sent {
    auto = create
  }
}
passdb {
  driver = oauth2
  mechanisms = xoauth2
  args = ${root}/oauth.conf
}
passdb {
  driver = static
  mechanisms = plain
  args = password=${PASSWORD}
}
userdb {
  driver = static
  args = uid=${OWNER} gid=${OWNER} home=${root}/mail/%n allow_all_users=yes
}
service imap-login {
  inet_listener imap {
    port = ${port}
  }
}
service auth {
  unix_listener ${root}/auth {
    mode = 0666
  }
}
`;

/** Answers Postfix as a greylisting daemon does, for the addresses in `listed`. `actions` has other answers, by address. */
async function greylisting() {
  const listed = new Set<string>();
  const actions = new Map<string, string>();
  const server = createServer((socket) =>
    socket
      .on('error', () => {})
      .on('data', (request) => {
        const address = /^recipient=(.*)/m.exec(String(request))?.[1] ?? '';
        const action = listed.has(address) ? 'DEFER_IF_PERMIT Greylisted for a while' : actions.get(address);
        socket.write(`action=${action ?? 'DUNNO'}\n\n`);
      }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { listed, actions, server, port: (server.address() as any).port };
}

/** Only `ana@`, `bo@` and the sender have mailboxes. Mail for any other address at example.com is taken, and then bounces. */
export async function postfixRig() {
  if (process.getuid?.() !== 0 || !existsSync(MASTER))
    throw new Error("These tests need root, and Debian's postfix and dovecot-imapd.");
  const root = mkdtempSync(join(tmpdir(), 'z29c-mail-'));
  const oauth = await oauthRig();
  const policy = await greylisting();
  const port = await freePort(1);
  chmodSync(root, 0o755);
  for (const folder of ['queue', 'mail', 'etc']) mkdirSync(join(root, folder));
  chmodSync(join(root, 'mail'), 0o777);
  const files = {
    'etc/main.cf': mainCf(root, policy.port),
    'etc/master.cf': masterCf(port),
    'dovecot.conf': dovecotConf(root, port + 1),
    'oauth.conf': `introspection_mode = post\nintrospection_url = ${oauth.url}/introspect\nactive_attribute = active\nactive_value = true\n`,
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(root, name), text);
  execFileSync('/usr/sbin/postfix', ['-c', join(root, 'etc'), 'check'], { stdio: 'pipe' });
  const servers = [
    await startServer('/usr/sbin/dovecot', ['-F', '-c', join(root, 'dovecot.conf')], root, () =>
      accepts(port + 1),
    ),
    await startServer(MASTER, ['-c', join(root, 'etc')], root, () => accepts(port)),
  ];
  const { proxy } = await proxied(port);
  const imap = await proxied(port + 1);

  /** Signs in as the sender, as their mail program would. */
  async function inMailbox<Result>(work: (client: ImapFlow) => Promise<Result>) {
    const auth = { user: MAILBOX_USER, pass: PASSWORD };
    const client = new ImapFlow({ host: '127.0.0.1', port: port + 1, secure: false, auth, logger: false });
    await client.connect();
    return work(client).finally(() => client.logout());
  }
  const mailsOf = (user: string) =>
    ['new', 'cur']
      .map((part) => join(root, 'mail', user, part))
      .flatMap((folder) =>
        existsSync(folder) ? readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8')) : [],
      );
  const mailbox = { url: `imap://127.0.0.1:${imap.proxy.port}`, sent: 'Sent', every: '1s' };
  return {
    oauth,
    greylisted: policy.listed,
    /** What access(5) allows, such as `HOLD`. */
    actions: policy.actions,
    releaseHeld: () =>
      execFileSync('/usr/sbin/postsuper', ['-c', join(root, 'etc'), '-H', 'ALL'], { stdio: 'pipe' }),
    proxy,
    imap,
    inMailbox,
    mailsOf,
    password: PASSWORD,
    logs: () =>
      ['postfix', 'dovecot'].map((name) => readFileSync(join(root, `${name}.log`), 'utf8')).join('\n'),
    settings: {
      type: 'smtp',
      url: `smtp://127.0.0.1:${proxy.port}`,
      user: MAILBOX_USER,
      from: MAILBOX_USER,
      oauth: oauth.settings,
      mailbox,
      ...QUICK,
    },
    /** As after a move to another server: the folder has another UIDVALIDITY, and numbers its mails from 1. */
    renumber: (folder: string) =>
      inMailbox(async (client) => {
        const aside = `old-${randomUUID()}`;
        await client.mailboxRename(folder, aside);
        await client.mailboxCreate(folder);
      }),
    async close() {
      await Promise.all([
        proxy.close(),
        imap.proxy.close(),
        oauth.close(),
        policy.server.close(),
        ...servers.map((server) => server.kill('SIGTERM')),
      ]);
      rmSync(root, { recursive: true, force: true });
    },
  };
}
