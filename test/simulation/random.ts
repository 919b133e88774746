/** Every choice of a run comes from here, so its seed reproduces it. The generator is splitmix32. */
export class Random {
  constructor(seed) {
    this.state = seed | 0;
    // Neighbouring seeds must not walk the same stretch of the sequence.
    this.state = this.bits();
  }

  bits() {
    this.state = (this.state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return mixed ^ (mixed >>> 15);
  }

  fraction() {
    return (this.bits() >>> 0) / 2 ** 32;
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  /** A whole number; both ends are included. */
  between(low, high) {
    return low + Math.floor(this.fraction() * (high - low + 1));
  }

  /** As likely to be milliseconds as seconds or minutes. */
  span(low, high) {
    return Math.round(low * (high / low) ** this.fraction());
  }

  pick(items) {
    return items[Math.floor(this.fraction() * items.length)];
  }
}
