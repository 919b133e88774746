import { rmSync } from 'node:fs';

export default async function stop() {
  await globalThis.testTemporal.stop();
  rmSync(process.env.TEST_SCRATCH!, { recursive: true, force: true });
}
