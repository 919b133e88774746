// All that the seed decides. Z29C and the plain workflow are given the same plan.
import { Random } from '../simulation/random';

/** `both` drops repeats and can be asked. `opaque` can do neither. */
export const CONTRACTS = ['keyed', 'lookup', 'both', 'opaque'];
export const sandboxNameOf = (contract) => (contract === 'both' ? 'keyed' : contract);

/** One round of faults. A frozen worker stays so for longer than its activities' timeouts. */
const ROUND = [
  { role: 'worker', how: 'kill', ms: [0, 2000] },
  { role: 'worker', how: 'kill', ms: [0, 2000] },
  { role: 'worker', how: 'freeze', ms: [12_000, 18_000] },
  { role: 'gateway', how: 'kill', ms: [0, 2000] },
  { role: 'gateway', how: 'freeze', ms: [2000, 8000] },
  { role: 'temporal', how: 'kill', ms: [0, 1000] },
  { role: 'temporal', how: 'freeze', ms: [2000, 8000] },
  { role: 'store', how: 'unmount', ms: [1000, 5000] },
  { role: 'index', how: 'lock', ms: [4000, 12_000] },
  { role: 'index', how: 'delete', ms: [0, 0] },
];
const INTENTS_PER_ROUND = 400;
/** The last fault comes while there is still traffic for it to meet. */
const FAULTY_SHARE = 0.9;

/** What happens to a send, by its chance in a hundred. The rest go well. */
const NETWORK = { 'lose-reply': 12, 'lose-request': 3, 'commit-503': 2, 429: 3 };
const MAX_FAULTY_SENDS = 3;

function networkFault(random) {
  let draw = random.between(1, 100);
  for (const [fault, chance] of Object.entries(NETWORK)) {
    draw -= chance;
    if (draw <= 0) return fault;
  }
  return 'ok';
}

/** Each is uploaded as a file of its own. */
const ROWS_PER_BATCH = 10_000;
/** A row whose send fails gets a run. So of a large number of rows, only about this many are put at that risk. */
const MAX_ROWS_AT_RISK = 10_000;
/** The whole store is indexed again after each deletion, so a long run has them only at its start. */
const INTENTS_WITH_DELETION = 5000;
const RACED_ROWS = 200;

/** `express`: how many more intents go through the express lane, beside the others. */
export function planOf(seed, count, express = 0) {
  const random = new Random(seed);
  const intents = Array.from({ length: count }, (_, index) => ({
    key: `intent-${index + 1}`,
    contract: CONTRACTS[index % CONTRACTS.length],
    gateway: random.between(0, 1),
    /** How its sender comes to repeat it, beyond repeating whatever gets no answer. */
    habit: random.pick(['once', 'once', 'once', 'loses the answer', 'clicks twice', 'asks again later']),
    sends: Array.from({ length: MAX_FAULTY_SENDS }, () => networkFault(random)),
    replyMs: random.between(10, 300),
  }));

  const rows = Array.from({ length: express }, (_, index) => ({
    key: `intent-${count + index + 1}`,
    contract: CONTRACTS[index % CONTRACTS.length],
    gateway: random.between(0, 1),
    batch: `batch-${Math.floor(index / ROWS_PER_BATCH) + 1}`,
    /** A service submits the same command when the lane has nearly come to it. */
    raced: random.chance(Math.min(0.05, RACED_ROWS / express)),
    sends: random.chance(MAX_ROWS_AT_RISK / express)
      ? Array.from({ length: MAX_FAULTY_SENDS }, () => networkFault(random))
      : [],
    replyMs: random.between(10, 300),
  }));

  const rounds = Math.ceil(count / INTENTS_PER_ROUND) + Math.floor(express / ROWS_PER_BATCH);
  const faults = Array.from({ length: rounds }, (_, round) =>
    ROUND.filter(
      ({ how }) => how !== 'delete' || (round / rounds) * (count + express) < INTENTS_WITH_DELETION,
    )
      .map(({ ms, ...fault }) => ({
        ...fault,
        ms: random.between(...ms),
        which: random.between(0, 1),
        order: random.fraction(),
      }))
      .sort((a, b) => a.order - b.order),
  ).flat();
  const gap = ((count + express) * FAULTY_SHARE) / faults.length;
  return {
    // The single intents are spread over the rows' time, so that both lanes meet the faults.
    intents: [
      ...intents.map((intent, index) => ({ ...intent, afterRows: (express * FAULTY_SHARE * index) / count })),
      ...rows,
    ],
    /** Each strikes when the destination has taken its `arrival`th intent, and has yet to reply. */
    faults: faults.map((fault, index) => ({
      ...fault,
      arrival: Math.ceil(gap * (index + random.fraction())),
    })),
  };
}
