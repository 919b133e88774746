import { Option } from 'commander';
import { type Config, findConfig } from '../../../config/config';
import { type NexusEntry, readNexusEntries } from '../../../config/nexus';
import { ifValid } from '../../../protocol/problems';
import { storeSettings } from '../../../store/open-store';
import { check, skipped } from '../doctor/check';
import { healthChecks } from '../doctor/health-checks';
import { localChecks } from '../doctor/local-checks';
import { temporalChecks } from '../doctor/temporal-checks';
import { verify } from '../doctor/verify';
import { type CliCommand, EXIT } from '../result';
import { table } from '../table';

/** The shortest. A mistake in the store's settings is the store check's to report. */
function readRetention(config: Config | undefined): number | undefined {
  const store = ifValid(() => config?.read(['store'], storeSettings));
  return store && Math.min(store.retain, ...Object.values(store.retainBySubject ?? {}));
}

export const command: CliCommand<{
  fix?: boolean;
  adoptStore?: boolean;
  acceptRestore?: boolean;
  verify?: boolean;
}> = {
  configure(declared) {
    declared
      .option('--fix', 'create the search attributes and Nexus endpoints that are missing')
      .option('--adopt-store', "use the config's store from now on, although Temporal knows another")
      .option('--accept-restore', 'go on from a store that has lost its latest writes')
      .addOption(
        new Option(
          '--verify',
          'instead, read the whole store and name each damaged or missing record',
        ).conflicts(['fix', 'adoptStore', 'acceptRestore']),
      );
  },
  async run(_, options, context) {
    if (options.verify) return verify(context.config());
    let config: Config | undefined;
    let nexusEntries: NexusEntry[] = [];
    const loading = await check('config', 'Correct it, or make one with "z29c init".', () => {
      config = context.config();
      nexusEntries = readNexusEntries(config);
      return findConfig(options.config) ?? '';
    });
    const retainMs = readRetention(config);
    const destinations = [...(config?.destinationTypes.keys() ?? [])];
    const setup = {
      ...options,
      destinations,
      nexusEntries,
      retainMs,
      store: retainMs ? await context.store() : undefined,
    };
    const checks = [
      loading,
      ...(config ? await localChecks(context) : skipped(['destinations', 'store', 'templates'], 'no config')),
      ...(await temporalChecks(context.client(), setup)),
    ];
    const isSearchable = checks.some(({ name, status }) => name === 'search attributes' && status === 'ok');
    checks.push(
      ...(setup.store && isSearchable
        ? await healthChecks(context)
        : skipped(['deliveries'], 'they cannot be listed')),
    );
    const ok = checks.every(({ status }) => status !== 'failed');
    const rows = checks.flatMap(({ status, name, found, remedy }) => [
      [status, name, found],
      ...(remedy ? [['', '', `→ ${remedy}`]] : []),
    ]);
    return { json: { ok, checks }, text: table(rows), exit: ok ? EXIT.done : EXIT.refused };
  },
};
