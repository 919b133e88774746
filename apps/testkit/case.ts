/** Hand both to your runner: `for (const { name, run } of cases) test(name, run)`. */
export interface ConformanceCase {
  name: string;
  /** Rejects when the promise is broken. */
  run(): Promise<void>;
}

/** A case with a rig of its own, which is closed however the case ends. */
export function caseOn<Rig extends { close?(): unknown }>(
  start: () => Rig | Promise<Rig>,
  name: string,
  check: (rig: Rig) => Promise<void>,
): ConformanceCase {
  return {
    name,
    async run() {
      const rig = await start();
      try {
        await check(rig);
      } finally {
        await rig.close?.();
      }
    },
  };
}
