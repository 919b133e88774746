import { randomUUID } from 'node:crypto';
import { readNotifications } from '../../../activities/notify';
import type { Config } from '../../../config/config';
import { isLoopback } from '../../../config/loopback';
import { judgeStore } from '../../../delivery/health/findings';
import { findFault } from '../../../delivery/health/health';
import { openDestination, openDestinations } from '../../../destinations/destinations';
import { tryAccess } from '../../../destinations/try-access';
import { Catalogue } from '../../../documents/catalogue';
import type { Documents } from '../../../documents/documents';
import { documentSettings } from '../../../documents/settings';
import { withDefaults } from '../../../protocol/defaults';
import { DAY } from '../../../protocol/duration';
import { describeProblems, messageOf } from '../../../protocol/problems';
import { readStoreId } from '../../../store/identity';
import { openStore, storeSettings } from '../../../store/open-store';
import { durabilityRisk } from '../../../store/postgres-store';
import { vaultIn } from '../../../store/sealed-value';
import { createWriteProbe } from '../../../store/write-check';
import { readAccess } from '../../gateway/access';
import { gatewaySettings } from '../../gateway/settings';
import type { Context } from '../context';
import { type Check, check, type Finding, failed, warning } from './check';
import { indexFinding } from './index-check';

const MEND_CONFIG = 'Correct that field; docs/reference/config.md describes each.';

async function store(config: Config): Promise<Finding> {
  const settings = config.read(['store'], storeSettings);
  const opened = await openStore(settings, config.directory);
  const verdict = judgeStore(await findFault(createWriteProbe(opened)()));
  if (verdict.status !== 'ok') return verdict;
  const key = `probes/${randomUUID()}`;
  const writes = [
    await opened.putIfAbsent(key, Buffer.from('a')),
    await opened.putIfAbsent(key, Buffer.from('b')),
  ];
  const held = Buffer.from((await opened.get(key)) ?? []).toString();
  await opened.delete(key);
  if (String(writes) !== 'true,false' || held !== 'a') {
    return failed('it overwrites what it holds', 'Use a store that honours conditional writes.');
  }
  const risk = settings.type === 'postgres' && (await durabilityRisk(settings.url));
  if (risk) {
    const remedy = 'That document could then be sent again. See "Choose a store" in docs/guides/storage.md.';
    return warning(`writable, but ${risk}`, remedy);
  }
  const id = await readStoreId(opened);
  const remedy =
    'That is right before the first worker starts. Otherwise the store is lost or not mounted, and "store identity" below says what to do.';
  return id ? `writable, with the id ${id}` : warning('writable, and no worker has used it', remedy);
}

function erasure(config: Config): string {
  const { retain, retainBySubject = {} } = config.read(['store'], storeSettings);
  const days = (ms: number): string => `${Number((ms / DAY).toFixed(2))} ${ms === DAY ? 'day' : 'days'}`;
  const exceptions = Object.entries(retainBySubject).map(
    ([subject, ms]) => `those of ${subject} after ${days(ms)}`,
  );
  return [`documents are erased ${days(retain)} after their delivery last changed`, ...exceptions].join('; ');
}

async function templates(config: Config, documents: Documents): Promise<Finding> {
  const settings = documentSettings(config);
  const [tried, broken]: [string[], string[]] = [[], []];
  const catalogue = new Catalogue(settings.templates);
  const subjects = new Set(settings.templates?.flatMap((folder) => folder.subjects ?? []));
  const digests = new Set<string | undefined>();
  for (const subject of ['', ...subjects]) {
    const all = await documents.templates(subject);
    for (const name of catalogue.names(subject)) {
      const { digest, sample = {}, messages = [] } = all.find((template) => template.name === name) ?? {};
      if (subject && digest && digests.has(digest)) continue;
      digests.add(digest);
      const title = subject ? `${name} of ${subject}` : name;
      tried.push(title);
      for (const message of messages) {
        const composed = await documents.message(name, sample, message, subject);
        if (composed.status === 'stopped') broken.push(composed.message);
      }
      const result = await documents.render(name, sample, subject);
      if (result.status === 'stopped') broken.push(`${title}: ${result.message}`);
      if (result.status === 'invalid-data')
        broken.push(`${title}: its sample: ${describeProblems(result.problems)}`);
    }
  }
  if (broken.length) return failed(broken.join('; '), 'Correct it, and try it with "z29c render".');
  return `each renders its sample: ${tried.join(', ')}`;
}

/** Defaults are only a part of the data, so each subject's are tried over the template's sample. */
async function defaults(config: Config, documents: Documents): Promise<Finding> {
  const wrong: string[] = [];
  const written = Object.entries(config.written(['defaults']) as Record<string, object>);
  for (const [subject, names] of written) {
    const all = await documents.templates(subject.normalize('NFC'));
    for (const name of Object.keys(names)) {
      const template = all.find((each) => each.name === name);
      const problems = await documents.check(name, withDefaults(template?.defaults, template?.sample));
      if (problems.length)
        wrong.push(`${subject}.${name}: ${describeProblems(problems).replaceAll('document.data.', '')}`);
    }
  }
  if (wrong.length) return failed(wrong.join('; '), MEND_CONFIG);
  return `they fit their templates: ${written.map(([subject]) => subject).join(', ')}`;
}

async function accessChecks(context: Context): Promise<Check[]> {
  const config = context.config();
  const checks: Check[] = [];
  const vault = vaultIn(() => context.store());
  for (const name of config.destinationTypes.keys()) {
    // The check of the destinations says why one cannot be opened.
    const destination = await openDestination(config, name, vault).catch(() => undefined);
    for (const { name: what, works, found } of destination ? await tryAccess(destination) : []) {
      const remedy = 'Check its address and credentials; docs/guides/bounces.md has recipes.';
      checks.push({
        name: `${name}: ${what}`,
        found,
        ...(works ? { status: 'ok' } : { status: 'failed', remedy }),
      });
    }
  }
  return checks;
}

async function gateway(config: Config): Promise<string> {
  const { host, oidc } = config.read(['gateway'], gatewaySettings);
  if (!oidc && !config.written(['access'])) return 'no access rules, so only "z29c dev" will serve it';
  const rules = `${readAccess(config, !isLoopback(host)).length} access rule(s), on ${host}`;
  if (!oidc) return rules;
  const { Provider } = require('../../gateway/oidc/provider') as typeof import('../../gateway/oidc/provider');
  await new Provider(oidc, '').discover().catch((error: unknown) => {
    throw new Error(`${oidc.issuer} does not answer as an OpenID provider: ${messageOf(error)}`);
  });
  return `${rules}; ${oidc.issuer} answers`;
}

export async function localChecks(context: Context): Promise<Check[]> {
  const config = context.config();
  return [
    await check('destinations', MEND_CONFIG, async () => {
      const { names } = await openDestinations(config);
      const remedy = 'Add one; docs/guides/destinations.md has a config for each type.';
      return names.join(', ') || warning('there are none', remedy);
    }),
    ...(await accessChecks(context)),
    await check('notifications', MEND_CONFIG, () =>
      readNotifications(config) ? 'a webhook is set' : 'no webhook is set',
    ),
    await check('gateway', MEND_CONFIG, () => gateway(config)),
    await check('store', "Check the config's store, its permissions and its free space.", () =>
      store(config),
    ),
    await check(
      'index',
      'Check the config\'s index, and that it has room. If it is damaged, run "z29c reindex --fresh". Sends go on meanwhile.',
      () => indexFinding(config),
    ),
    await check('erasure', MEND_CONFIG, () => erasure(config)),
    await check('templates', "Check the config's templates, fonts and render.", () =>
      templates(config, context.documents()),
    ),
    ...(config.written(['defaults'])
      ? [await check('defaults', MEND_CONFIG, () => defaults(config, context.documents()))]
      : []),
  ];
}
