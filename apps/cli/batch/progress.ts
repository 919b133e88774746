import { Presets, SingleBar } from 'cli-progress';

/** Shows a bar on standard error while `work` runs, if that is a terminal. */
export async function withProgress<Value>(
  label: string,
  total: number,
  work: (step: () => void) => Promise<Value>,
): Promise<Value> {
  const format = `${label} {bar} {value}/{total}, {eta_formatted} left`;
  // Turning line wrap off would outlast a process that is killed.
  const bar = new SingleBar(
    { format, clearOnComplete: true, linewrap: true, barsize: 30, etaBuffer: 500 },
    Presets.shades_classic,
  );
  bar.start(total, 0);
  try {
    return await work(() => bar.increment());
  } finally {
    bar.stop();
  }
}
