// The process that reads one uploaded sheet. Its working directory is its own, and is deleted after it.

import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import pMap from 'p-map';
import { Z29cClient } from '../../client/client';
import { Config } from '../../config/config';
import { parseBatchName } from '../../protocol/batch';
import {
  type Check,
  MAX_SHEET_BYTES,
  ROWS_PER_PAGE,
  type SheetForm,
  sheetFormSchema,
  ZIP_LIMITS,
} from '../../protocol/batch-api';
import { safeFilename } from '../../protocol/filename';
import { fieldOfFile } from '../../protocol/files';
import { digestOfBytes, digestOfJson } from '../../protocol/identity';
import { firstProblems, InvalidInputError, messageOf, parseInput } from '../../protocol/problems';
import { isPaused } from '../../protocol/rules/batch-log';
import { readBatchLog } from '../../store/batch-log';
import { checkStoreId, readStoreId } from '../../store/identity';
import { readKeptFiles } from '../../store/kept-files';
import { openStore, storeSettings } from '../../store/open-store';
import { UploadQuota } from '../../store/upload-quota';
import { abridgeFindings, addRows, answerToKey, describeAddition, listResends } from '../service/batches/add';
import { type Plan, planBatch, showRow, summarisePlan, willSend } from '../service/batches/plan';
import {
  explainStops,
  findOpenProblems,
  findOpenStops,
  groupStops,
  listStops,
} from '../service/batches/stops';
import { openDocuments } from '../service/documents';
import { openFinder } from '../service/finder';
import { Limiter } from '../service/limiter';
import { pacedStore } from '../service/paced-reads';
import type { CheckedBatch, CheckedCommand } from '../service/sheets/check-batch';
import { readColumns } from '../service/sheets/columns';
import { placeOf } from '../service/sheets/drafts';
import { readBatch } from '../service/sheets/read-batch';
import { localSources, readWrittenCommand } from '../service/sheets/written-command';
import { openZip } from '../service/sheets/zip-files';
import { addHistoryStops } from '../service/stops/sheet';
import { HttpProblem, invalidRequest } from './problems';
import { formTooLarge, type SheetJob, type SheetReply, type SheetResults } from './sheet-reader';

/** A safe name has no slash and no leading dot, so no sheet can take these. */
const [SPEC_PATH, FILES_PATH] = ['spec/spec.yaml', '.files'];
const PARALLEL_WRITES = 8;

async function readForm({ formPath, contentType }: SheetJob): Promise<SheetForm> {
  const fields = await new Response(readFileSync(formPath), { headers: { 'content-type': contentType } })
    .formData()
    .catch(() => Promise.reject(invalidRequest('body', 'must be a whole form, as multipart/form-data')));
  if (fields.getAll('files').length > 1)
    throw invalidRequest('files', 'must be one ZIP, with all the files in it');
  const form = parseInput('request', sheetFormSchema, Object.fromEntries(fields));
  const zipBytes = form.files?.size ?? 0;
  if (zipBytes > ZIP_LIMITS.bytes || statSync(formPath).size - zipBytes > MAX_SHEET_BYTES)
    throw formTooLarge();
  return form;
}

/** Returns the digest of what it wrote. */
async function save(path: string, content: Blob | string): Promise<string> {
  const bytes = Buffer.from(await new Blob([content]).arrayBuffer());
  writeFileSync(path, bytes);
  return digestOfBytes(bytes);
}

/** The token says whose the rows are, and no row may name a file of this host. */
function asSubject(command: unknown, subject: string, hasZip: boolean): unknown {
  const { subject: stated = subject } = (command ?? {}) as { subject?: unknown };
  const problems = (hasZip ? [] : localSources(command)).map(({ position }) => ({
    field: `${fieldOfFile(position)}.file`,
    message:
      'needs a ZIP of the files beside the sheet, in "files"; or upload the file, and name it in "upload"',
  }));
  const message = `must be ${JSON.stringify(subject)}, which the token gives, or be left out of the spec or command`;
  if (stated !== subject) problems.unshift({ field: 'subject', message });
  if (problems.length) throw new InvalidInputError('command', problems);
  return command && typeof command === 'object' && !Array.isArray(command)
    ? { ...command, subject }
    : command;
}

/** What a ZIP brings counts against the subject's quota, like any other upload. */
async function chargeFiles(quota: UploadQuota, subject: string, { rows }: Plan): Promise<void> {
  const charged = new Set<string>();
  async function charge({ json }: CheckedCommand): Promise<void> {
    for (const [digest, content] of (await readWrittenCommand(JSON.parse(json), '.')).files) {
      if (charged.has(digest)) continue;
      charged.add(digest);
      if (!(await quota.write(subject, content, Date.now())))
        throw new HttpProblem('too-large', `Nothing was added. The ZIP ${quota.refusal}.`);
    }
  }
  await pMap(
    rows.filter((row) => row.hasFile && willSend(row)),
    charge,
    { concurrency: PARALLEL_WRITES },
  );
}

async function work(job: SheetJob): Promise<SheetResults[keyof SheetResults]> {
  const { task, subject, author, authorIdentity, key } = job;
  const { file, files: zip, spec, from, standing, allow = [], ...settings } = await readForm(job);
  const path = safeFilename(`${file.name}.pdf`, 'sheet').slice(0, -'.pdf'.length);
  const digests = [await save(path, file)];
  const files = zip && (await openZip(Buffer.from(await zip.arrayBuffer()), FILES_PATH));
  if (task === 'columns') return { ...(await readColumns(path, settings)), files: files?.listUnused() };
  mkdirSync('spec');
  if (spec) digests.push(await save(SPEC_PATH, spec));

  const config = new Config(job.config.content, job.config);
  const stored = config.read(['store'], storeSettings);
  const store = pacedStore(await openStore(stored, config.directory), new Limiter());
  checkStoreId(await readStoreId(store), job.storeId);
  const log = await readBatchLog(store, parseBatchName({ subject, name: settings.name ?? file.name }));
  const { name } = log.batch;
  const readRows = (): Promise<CheckedBatch> =>
    readBatch(
      path,
      { ...settings, spec: spec ? SPEC_PATH : undefined },
      {
        config,
        documents: openDocuments(config),
        subject,
        files,
        readKept: (command, local) => readKeptFiles({ store, local }, command),
        adapt: (command) => asSubject(command, subject, Boolean(files)),
      },
    );
  // A ZIP that is made again has other bytes, so it is known by the commands that it gives.
  const zipped = files && (await readRows());
  if (zipped) digests.push(digestOfJson(zipped.commands.map(({ digest }) => digest)));
  const request = {
    ...settings,
    key,
    author,
    authorIdentity,
    requestDigest: digestOfJson([digests, settings]),
  };
  const repeated = task === 'add' && answerToKey(log, request);
  if (repeated) return describeAddition(name, repeated);

  const batch = zipped ?? (await readRows());
  const { commands, warnings, unusedColumns, missingFiles, unusedFiles } = batch;
  const client = Z29cClient.fromEnvironment({}, job.env);
  const finder = openFinder(config, { client, store });
  const planFor = (rows: CheckedCommand[]): Promise<Plan> =>
    planBatch(rows, { ...settings, config, finder, log });
  const records = { plan: planFor, runs: client };
  warnings.unshift(...(await addHistoryStops(commands, { ...records, finder: async () => finder })));
  const problems = await findOpenProblems(batch, records);
  // A check lists the allowed kinds too, so that a screen can offer each.
  const stops = await findOpenStops(commands, task === 'add' ? allow : [], records);
  const found: Check = {
    name,
    total: 0,
    rows: [],
    problems: abridgeFindings(problems),
    warnings: abridgeFindings(warnings),
    stops: groupStops(stops),
    unusedColumns,
    ...(files && { missingFiles, unusedFiles }),
  };
  if (problems.length && task === 'check') return found;
  if (task === 'add' && (problems.length || stops.length)) {
    const stopped = explainStops(stops, (kind) => `name ${kind} in "allow"`);
    const placed = [...problems, ...stopped].map((each) => ({ field: placeOf(each), message: each.message }));
    throw new InvalidInputError('batch, so nothing was added', firstProblems(placed));
  }

  const plan = await planFor(commands);
  if (task === 'add') {
    await chargeFiles(new UploadQuota(store, stored.uploadQuotaMb), subject, plan);
    // An approver sees what the sender allowed.
    const noted = [...listStops(commands).map(({ kind, key, ...warning }) => warning), ...warnings];
    return describeAddition(name, await addRows(log, plan, { ...request, warnings: noted }));
  }
  // In a corrected file, the few that go again are the ones to look at.
  const listed = plan.rows
    .filter((row) => row.standing === (standing ?? row.standing))
    .sort((a, b) => Number(b.standing === 'retry') - Number(a.standing === 'retry'));
  const rows = await Promise.all(
    listed.slice(from, from + ROWS_PER_PAGE).map(async (row, index) => {
      const { command } = await readWrittenCommand(JSON.parse(row.json), '.');
      return showRow(config, command, { ...row, position: from + index });
    }),
  );
  return {
    ...found,
    total: listed.length,
    rows,
    plan: summarisePlan(plan),
    again: listResends(plan),
    paused: isPaused(log.entries),
  };
}

function replyTo(error: unknown): SheetReply {
  const { name, code, what, problems } = error as Error & Partial<InvalidInputError> & { code?: string };
  return { error: { name, message: messageOf(error), code, what, problems } };
}

process.once('message', (job: SheetJob) => {
  void work(job)
    .then((result): SheetReply => ({ result }), replyTo)
    .then((reply) => process.send?.(reply));
});
// Its gateway has died.
process.once('disconnect', () => process.exit());
