/** Everything that can go wrong, by where it strikes. A name that is listed twice is twice as likely. */
export const FAULTS = {
  /** At any await of an activity, just before or just after the operation takes effect. */
  process: [
    'crash',
    'crash',
    'freeze',
    'freeze',
    'stall',
    'stall',
    'second execution',
    'second execution',
    'clock step',
    'store outage',
    'volume away',
    'volume away',
    'reset',
    'termination',
    'cancellation',
    'pause',
    'pause',
    'batch cancellation',
    'config change',
    'conflicting start',
    'stray action',
    'lost writes',
  ],
  read: ['read fails'],
  write: ['write fails', 'write lands but fails', 'write lands late'],
  connect: ['connection refused', 'connection hangs'],
  request: [
    'reply lost',
    'reply lost',
    'request lost',
    'request delayed',
    'request delayed',
    'reply late',
    'commit then 500',
    '500',
    '429',
    '401',
    '422',
  ],
  lookup: ['look-up fails', 'look-up hangs'],
  render: ['render stops', 'data refused'],
  person: ['rash reviewer'],
};

/** The chance of a fault at one opportunity, in a run of ordinary roughness. */
const CHANCES = {
  process: 0.012,
  read: 0.005,
  write: 0.06,
  connect: 0.1,
  request: 0.6,
  lookup: 0.2,
  render: 0.02,
  person: 0.5,
};
const MAX_FAULTS = 10;
/** Only some runs keep checkpoints, and those should lose writes often. */
const LOST_WRITES_WEIGHT = 8;

/**
 * One run's faults. Each run allows its own subset of them, since some bugs show only where other faults
 * are absent. When its allowance is spent the world is healed: what is broken mends, and nothing else breaks.
 */
export class Faults {
  constructor(world) {
    const { random } = world;
    this.world = world;
    this.left = random.between(1, MAX_FAULTS);
    this.roughness = random.pick([0.7, 1, 1.5]);
    this.allowed = {};
    for (const place in FAULTS) this.allowed[place] = FAULTS[place].filter(() => random.chance(0.6));
    this.allowed.process = this.allowed.process.filter((fault) => fault !== 'lost writes');
    if (world.restores) this.allowed.process.push(...Array(LOST_WRITES_WEIGHT).fill('lost writes'));
  }

  /** The name of the fault that strikes here, if one does. `weight` favours the moments that matter most. */
  strike(place, weight = 1) {
    const { random } = this.world;
    if (!this.left || !random.chance(CHANCES[place] * this.roughness * weight)) return undefined;
    const fault = random.pick(this.allowed[place]);
    if (!fault) return undefined;
    this.left--;
    this.world.mark(fault);
    return fault;
  }
}

/** An error that the simulation caused. An activity that fails with any other has a bug. */
export class InjectedError extends Error {}
