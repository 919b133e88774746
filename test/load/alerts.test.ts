// The example alerts as they are, with their waits. Each fault has an installation of its own, so that the waits overlap.
import { FAULTS, openInstallation } from '../servers/night-faults';

for (const [name, play] of Object.entries(FAULTS))
  test.concurrent(`with ${name}, an alert fires after its wait, and ends with the repair`, async () => {
    const installation = await openInstallation({ impatient: false });
    try {
      await play(installation);
      await installation.isQuiet();
    } finally {
      await installation.close();
    }
  }, 600_000);
