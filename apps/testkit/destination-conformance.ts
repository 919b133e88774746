import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Trial, withBytes } from '../../destinations/trial';
import { DAY } from '../../protocol/duration';
import { safeFilename } from '../../protocol/filename';
import { digestOfBytes } from '../../protocol/identity';
import { mediaTypeOfName } from '../../protocol/media-types';
import type { StepView } from '../../protocol/snapshot';
import { type ConformanceCase, caseOn } from './case';
import type { Capability, DestinationRig } from './destination-rig';
import { Rehearsal, samplePdf } from './rehearsal';

type Check = (rig: DestinationRig, can: readonly Capability[]) => Promise<void>;

const AWKWARD_NAMES = [
  'Müller – Łódź’s 100% (final) #2 & co+.pdf',
  `${'請求書類'.repeat(20)}.pdf`,
  '../2026/12.pdf',
  'one\r\nBcc: two@example.com',
];

const startTrial = async (rig: DestinationRig): Promise<Trial> =>
  new Trial((await Rehearsal.of(rig)).destination, rig.params);

async function assertHolds(rig: DestinationRig, ...documents: Uint8Array[]): Promise<void> {
  const held = (await rig.held()).map(({ bytes }) => digestOfBytes(bytes));
  assert.equal(
    held.length,
    documents.length,
    `the destination holds ${held.length} documents, not ${documents.length}`,
  );
  assert.deepEqual(
    held.sort(),
    documents.map(digestOfBytes).sort(),
    'the destination holds other bytes than were sent',
  );
}

function assertState({ state, reason }: StepView, ...expected: StepView['state'][]): void {
  assert.ok(
    expected.includes(state),
    `the step is ${state} (${JSON.stringify(reason)}), not ${expected.join(' or ')}`,
  );
}

function assertStatus(answer: { status: string } | undefined, expected: string): void {
  assert.ok(answer?.status === expected, `the answer is ${JSON.stringify(answer)}, not ${expected}`);
}

const textsIn = (value: unknown): string[] =>
  value && typeof value === 'object' ? Object.values(value).flatMap(textsIn) : [String(value)];

/** Neither is UTF-8, and their lines end in every way, which shows a transport that treats them as text. */
const ATTACHMENTS = [
  { filename: 'Stunden März.csv', bytes: Buffer.from('Tag;Stunden\r\nM\xe4rz;7,5\n.\r', 'latin1') },
  { filename: 'invoice.xml', bytes: Buffer.from('\ufeff<?xml version="1.0"?>\n<a>ä</a>', 'utf16le') },
];

async function assertHoldsAll(rig: DestinationRig, delivery: Rehearsal): Promise<void> {
  await assertHolds(rig, delivery.bytes);
  const facts = ({ filename, bytes }: { filename?: string; bytes: Uint8Array }): unknown => [
    filename,
    digestOfBytes(bytes),
  ];
  const [{ attachments = [] } = {}] = await rig.held();
  assert.deepEqual(attachments.map(facts), ATTACHMENTS.map(facts), 'the destination holds other attachments');
}

/** The cases, by the capability that they need. */
const CASES: Record<Capability | 'always', Record<string, Check>> = {
  always: {
    async 'declares the capabilities that its contract states'(rig, can) {
      const { contract, withdrawal } = (await Rehearsal.of(rig)).destination;
      const stated = { dedupe: contract.dedupeWindowMs, lookup: contract.lookup, withdraw: withdrawal };
      for (const [clause, value] of Object.entries(stated))
        assert.equal(
          can.includes(clause as Capability),
          Boolean(value),
          `"${clause}" must be in both or in neither`,
        );
    },
    async 'delivers the exact bytes, once'(rig) {
      const delivery = await Rehearsal.of(rig);
      assertState(await delivery.run(), 'delivered');
      await assertHolds(rig, delivery.bytes);
    },
    async 'makes no second copy when the reply is lost after the commit'(rig, can) {
      const delivery = await Rehearsal.of(rig);
      const lost = rig.loseReply();
      const view = await delivery.run();
      assert.ok(lost(), 'no reply was lost');
      await assertHolds(rig, delivery.bytes);
      assertState(view, can.includes('dedupe') || can.includes('lookup') ? 'delivered' : 'outcome-unknown');
    },
    async 'makes one copy when two workers take up one step at once'(rig) {
      const delivery = await Rehearsal.of(rig);
      await Promise.all([delivery.move(), delivery.move()]);
      assertState(await delivery.run(), 'delivered');
      await assertHolds(rig, delivery.bytes);
    },
    async 'sends nothing when its claim is refused'(rig) {
      const trial = await startTrial(rig);
      assertStatus(
        await trial.send(trial.request(samplePdf()), () => Promise.reject(new Error('no claim'))),
        'no-effect',
      );
      // A document that follows shows that the first is not still on its way.
      const later = trial.request(samplePdf());
      assertStatus(await trial.send(later), 'accepted');
      await assertHolds(rig, later.document.bytes);
    },
    async 'reports no delivery while the destination is down'(rig) {
      const delivery = await Rehearsal.of(rig);
      const recover = await rig.goDown();
      const view = await delivery.run().finally(recover);
      assertState(view, 'blocked', 'outcome-unknown');
      await assertHolds(rig);
    },
    async 'sends several files together or not at all, and never only the first'(rig, can) {
      const delivery = await Rehearsal.of({ ...rig, attachments: ATTACHMENTS });
      const isAble = delivery.destination.takesSeveralFiles;
      assertState(await delivery.run(), isAble ? 'delivered' : 'failed');
      if (can.includes('several-files')) await assertHoldsAll(rig, delivery);
      else if (!isAble) await assertHolds(rig);
    },
  },
  filenames: {
    async 'keeps awkward file names readable, and makes no folder or header of them'(rig) {
      for (const filename of AWKWARD_NAMES)
        assertState(await (await Rehearsal.of({ ...rig, filename })).run(), 'delivered');
      const names = (await rig.held()).map(({ filename }) => filename);
      assert.deepEqual(names.sort(), AWKWARD_NAMES.map((name) => safeFilename(name, '')).sort());
    },
  },
  'several-files': {
    async 'makes no second copy of any of several files when the reply is lost'(rig, can) {
      const delivery = await Rehearsal.of({ ...rig, attachments: ATTACHMENTS });
      const lost = rig.loseReply();
      const view = await delivery.run();
      assert.ok(lost(), 'no reply was lost');
      await assertHoldsAll(rig, delivery);
      assertState(view, can.includes('dedupe') || can.includes('lookup') ? 'delivered' : 'outcome-unknown');
    },
  },
  'any-type': {
    async 'delivers the exact bytes of a document that is not a PDF'(rig, can) {
      for (const file of ATTACHMENTS) {
        const delivery = await Rehearsal.of({ ...rig, ...file, mediaType: mediaTypeOfName(file.filename) });
        assertState(await delivery.run(), 'delivered');
      }
      await assertHolds(rig, ...ATTACHMENTS.map(({ bytes }) => bytes));
      if (can.includes('filenames'))
        assert.deepEqual(
          (await rig.held()).map(({ filename }) => filename).sort(),
          ATTACHMENTS.map(({ filename }) => filename).sort(),
        );
    },
  },
  connect: {
    async 'tries again by itself after a failure before the claim'(rig) {
      const delivery = await Rehearsal.of(rig);
      const recover = await rig.goDown();
      await delivery.move().finally(recover);
      assert.equal((await delivery.journal()).map(({ type }) => type).join(), 'miss');
      assertState(await delivery.run(), 'delivered');
      await assertHolds(rig, delivery.bytes);
    },
  },
  credentials: {
    async 'blocks on refused credentials, keeps them out of the journal, and delivers once they are mended'(
      rig,
    ) {
      assert.ok(rig.wrongCredentials, 'the rig needs wrongCredentials');
      const delivery = await Rehearsal.of(rig);
      await delivery.reconfigure(rig.wrongCredentials);
      const view = await delivery.run();
      assertState(view, 'blocked');
      assert.equal(view.reason?.code, 'credentials', JSON.stringify(view.reason));
      await assertHolds(rig);
      const journal = JSON.stringify(await delivery.journal());
      const right = textsIn(rig.settings);
      for (const secret of textsIn(rig.wrongCredentials).filter((text) => !right.includes(text)))
        assert.ok(!journal.includes(secret.replace(/^Bearer /, '')), 'a credential is in the journal');
      await delivery.reconfigure({});
      delivery.skip(DAY);
      assertState(await delivery.run(), 'delivered');
      await assertHolds(rig, delivery.bytes);
    },
  },
  dedupe: {
    async 'makes one copy of a key that two attempts send at once'(rig) {
      const trial = await startTrial(rig);
      const request = trial.request(samplePdf());
      const outcomes = [...(await trial.sendTogether([request, request])), await trial.send(request)];
      await assertHolds(rig, request.document.bytes);
      assertStatus(outcomes.at(-1), 'accepted');
      const references = outcomes.flatMap((outcome) =>
        outcome.status === 'accepted' ? [outcome.reference] : [],
      );
      assert.equal(
        new Set(references).size,
        1,
        'one effect has two references, and would be shown as a duplicate',
      );
    },
    async 'takes no changed payload under a used key'(rig) {
      const trial = await startTrial(rig);
      const request = trial.request(samplePdf());
      assertStatus(await trial.send(request), 'accepted');
      await trial.send(withBytes(request, samplePdf()));
      await assertHolds(rig, request.document.bytes);
    },
    async 'does not repeat a send once the window has lapsed'(rig, can) {
      assert.ok(rig.forgetKeys, 'the rig needs forgetKeys');
      const delivery = await Rehearsal.of(rig);
      const lost = rig.loseReply();
      await delivery.move();
      assert.ok(lost(), 'no reply was lost');
      await rig.forgetKeys();
      delivery.skip(delivery.destination.contract.dedupeWindowMs ?? 0);
      const view = await delivery.run();
      await assertHolds(rig, delivery.bytes);
      assertState(view, 'outcome-unknown', ...(can.includes('lookup') ? (['delivered'] as const) : []));
    },
  },
  lookup: {
    async 'finds what it sent, and nothing else'(rig) {
      const trial = await startTrial(rig);
      const request = trial.request(samplePdf());
      assertStatus(await trial.lookup(request), 'absent');
      assertStatus(await trial.send(request), 'accepted');
      await sleep(trial.destination.contract.lookup?.settleMs);
      assertStatus(await trial.lookup(request), 'found');
      const namesake = await trial.lookup(trial.request(samplePdf(), request.document.filename));
      assert.notEqual(namesake.status, 'found', 'it found a document that only shares a name');
      await assertHolds(rig, request.document.bytes);
    },
    async 'does not take an outage for absence'(rig) {
      const trial = await startTrial(rig);
      const recover = await rig.goDown();
      assertStatus(await trial.lookup(trial.request(samplePdf())).finally(recover), 'cannot-tell');
    },
  },
  withdraw: {
    async 'withdraws the one document that it is asked to'(rig) {
      const trial = await startTrial(rig);
      const [kept, withdrawn] = [trial.request(samplePdf()), trial.request(samplePdf())];
      const outcome = await trial.send(withdrawn);
      assertStatus(await trial.send(kept), 'accepted');
      assertStatus(
        await trial.withdraw(withdrawn, outcome.status === 'accepted' ? outcome.reference : undefined),
        'accepted',
      );
      await assertHolds(rig, kept.document.bytes);
    },
  },
  'exclusive-names': {
    async 'refuses to overwrite another document, even in a race'(rig) {
      const trial = await startTrial(rig);
      const rivals = [trial.request(samplePdf(), 'same.pdf'), trial.request(samplePdf(), 'same.pdf')];
      const outcomes = await trial.sendTogether(rivals);
      const winners = rivals.filter((_, index) => outcomes[index]?.status === 'accepted');
      assert.equal(
        winners.length,
        1,
        `${winners.length} of two rivals were accepted: ${JSON.stringify(outcomes)}`,
      );
      assertState(await (await Rehearsal.of({ ...rig, filename: 'same.pdf' })).run(), 'failed');
      await assertHolds(rig, ...winners.map(({ document }) => document.bytes));
    },
  },
};

/** The cases that a destination with these capabilities must pass. `start` is called once for each. */
export function destinationConformance(
  can: readonly Capability[],
  start: () => DestinationRig | Promise<DestinationRig>,
): ConformanceCase[] {
  const unknown = can.find((capability) => !Object.hasOwn(CASES, capability));
  assert.equal(unknown, undefined, `"${unknown}" is not a capability`);
  return Object.entries(CASES)
    .filter(([needs]) => needs === 'always' || can.includes(needs as Capability))
    .flatMap(([, checks]) => Object.entries(checks))
    .map(([name, check]) => caseOn(start, name, (rig) => check(rig, can)));
}
