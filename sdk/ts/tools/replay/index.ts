// Runs recorded launches again, each on its own recorded inputs.
import { gapText } from '../../api/gap.js';
import { refuse } from '../../api/scalars.js';
import { HipxError } from '../../base/error.js';
import { reportProgress } from '../../base/progress.js';
import { checkedTolerance, type Tolerance } from '../../formats/recording/memory/piece.js';
import type { Launch, Recording as Stored } from '../../formats/recording/model.js';
import { type Recording, storedForm } from '../../formats/recording/open-recording.js';
import { parseTypeRule, type TypeRule, unusedRules } from '../../formats/recording/type-rules.js';
import { MAX_VIRTUAL_GPUS } from '../../setup/gpu.js';
import { lackOfEnd, launchesOf, titleOf } from './choose.js';
import { OutputCheck } from './outputs.js';
import { Replacement, UnfitReplacement } from './replacement.js';
import { Ended, Refused, Replayer } from './replayer.js';
import { type ReplayedLaunch, type ReplayReport, reportLines, type Trial } from './results.js';
import { CodeObjects, Scene } from './scene.js';
import { Gpu, Stage } from './stage.js';

export const DEFAULT_TIMEOUT_SECONDS = 300;
const MAX_REPEAT = 1_000_000;
/** A kernel's first run is slower than the others, and the median of three leaves it out. */
const RUNS_TO_TIME = 3;
/** How far around the recorded bytes a stray write is noticed. An edited kernel is likelier to make one. */
const MARGIN_BYTES = { original: 2 ** 12, replacement: 2 ** 20 };

export interface ReplayOptions extends Partial<Tolerance> {
  /** The N of `Kernel #N`. Without it, all launches run. */
  readonly launch?: number;
  /** By a kernel's name, the file with the one that runs in its place. */
  readonly replaceKernels?: Readonly<Record<string, string>>;
  /** How often each launch runs: once, or three times if it is replaced. */
  readonly repeat?: number;
  /** Each as `hipx diff --type` takes it. */
  readonly types?: readonly string[];
  /** How many virtual GPUs to run on. */
  readonly vgpu?: number;
  /** How many seconds a kernel may take. */
  readonly timeout?: number;
}

/** Its fields are those that `hipx replay --json` prints. */
export interface Replay extends ReplayReport {
  /** The `types` that match no pointer argument. */
  readonly unusedTypes: readonly string[];
  /** What `hipx replay` prints. */
  lines(): Iterable<string>;
}

interface Settings {
  readonly recording: Stored;
  readonly codeObjects: CodeObjects;
  readonly replacements: readonly Replacement[];
  readonly repeat: number | undefined;
  readonly rules: readonly TypeRule[];
  readonly tolerance: Tolerance;
}

class Runs {
  private readonly digests = new Set<string>();
  private readonly times: number[] = [];
  private differentRuns = 0;
  private differences: Trial['differences'] | undefined;
  private tolerated = 0;

  constructor(readonly kernel: number) {}

  get trial(): Trial {
    const { times, differentRuns, differences = [], tolerated } = this;
    const nanoseconds = times.sort((a, b) => a - b)[(times.length - 1) >> 1] ?? 0;
    return {
      runs: times.length,
      differentRuns,
      distinctResults: this.digests.size,
      differences,
      tolerated,
      nanoseconds,
    };
  }

  async add(stage: Stage, check: OutputCheck): Promise<void> {
    const { nanoseconds, digest } = await stage.run(this.kernel, check);
    const { differences, tolerated } = check;
    this.times.push(nanoseconds);
    this.digests.add(digest);
    this.tolerated = Math.max(this.tolerated, tolerated);
    if (differences.length === 0) return;
    this.differentRuns++;
    this.differences ??= differences;
  }
}

function replacementFor(launch: Launch, { replacements, recording }: Settings): Replacement | undefined {
  const { mangledName } = recording.kernels?.[launch.kernel ?? -1] ?? {};
  return replacements.findLast((each) => each.replaces(launch, mangledName));
}

async function loadReplacement(
  replacement: Replacement,
  scene: Scene,
  stage: Stage,
  gpu: Gpu,
): Promise<number> {
  const { code, mangledName } = replacement.kernelFor(scene, gpu.target);
  try {
    return await stage.replacement(code, mangledName);
  } catch (error) {
    throw error instanceof HipxError ? replacement.refusal(error.message) : error;
  }
}

/** Without probes, the recorder has seen only the memory behind the arguments. */
function doubtAbout({ launch, code }: Scene, hasFailed: boolean): string | undefined {
  if (!launch.untracked || (!hasFailed && code.variables.length === 0)) return undefined;
  return `it was recorded without probes (${launch.untracked}), so variables and memory behind pointers in memory are lacking`;
}

/** Throws a HipxError if it cannot be run. `onRun` is told which share of its runs is done. */
async function replayLaunch(
  launch: Launch,
  gpu: Gpu,
  settings: Settings,
  onRun: (share: number) => void,
): Promise<ReplayedLaunch> {
  const { recording, codeObjects, repeat, rules, tolerance } = settings;
  const { number, name, unseen } = launch;
  const scene = new Scene(recording, launch, codeObjects);
  const edited = replacementFor(launch, settings);
  const stage = await Stage.prepare(gpu, scene, MARGIN_BYTES[edited ? 'replacement' : 'original']);
  const original = new Runs(await stage.original());
  const replacement = edited && new Runs(await loadReplacement(edited, scene, stage, gpu));
  let running = original;
  try {
    const runs = repeat ?? (edited ? RUNS_TO_TIME : 1);
    for (let run = 0; run < runs; run++) {
      onRun(run / runs);
      for (running of replacement ? [original, replacement] : [original])
        await running.add(stage, new OutputCheck(scene, rules, tolerance));
    }
  } catch (error) {
    const isReplacement = running === replacement;
    if (error instanceof Refused && edited && isReplacement) throw edited.refusal(error.message);
    if (!(error instanceof Ended)) throw error;
    const leftOut = doubtAbout(scene, true);
    const failure = `${isReplacement ? 'with the replacement, ' : ''}${error.message}`;
    return {
      number,
      name,
      verdict: error.isTimeout || leftOut ? 'incomplete' : 'different',
      failure,
      leftOut,
    };
  }
  const trials = { original: original.trial, replacement: replacement?.trial };
  const differs = (trials.replacement ?? trials.original).differentRuns > 0;
  const leftOut = differs ? doubtAbout(scene, false) : unseen;
  return {
    number,
    name,
    verdict: leftOut ? 'incomplete' : differs ? 'different' : 'same',
    ...trials,
    leftOut,
  };
}

async function replayAll(
  launches: readonly Launch[],
  gpu: Gpu,
  settings: Settings,
): Promise<ReplayedLaunch[]> {
  const results: ReplayedLaunch[] = [];
  let stoppedAt: Launch | undefined;
  for (const launch of launches) {
    const { number, name } = launch;
    try {
      if (stoppedAt) throw new HipxError(`the replay had stopped at ${titleOf(stoppedAt)}`);
      const result = await replayLaunch(launch, gpu, settings, (share) =>
        reportProgress(results.length + share, launches.length),
      );
      results.push(result);
      if (result.failure) stoppedAt = launch;
    } catch (error) {
      if (!(error instanceof HipxError) || error instanceof UnfitReplacement) throw error;
      if (error instanceof Ended) stoppedAt = launch;
      results.push({ number, name, verdict: 'incomplete', leftOut: error.message });
    }
  }
  const [first] = results as [ReplayedLaunch];
  if (!results.some(({ original, failure }) => original ?? failure))
    throw new HipxError(
      `cannot replay ${titleOf(first)}${results.length > 1 ? ' or any other' : ''}: ${first.leftOut}`,
    );
  // So that a check for leaks finds none of ours.
  if (!stoppedAt) await gpu.allocate([]);
  return results;
}

function settingsOf(recording: Stored, options: ReplayOptions): Settings {
  const { replaceKernels = {}, repeat, types = [], vgpu, timeout = 1 } = options;
  for (const [name, value = 1, most] of [
    ['repeat', repeat, MAX_REPEAT],
    ['vgpu', vgpu, MAX_VIRTUAL_GPUS],
  ] as const) {
    if (!Number.isInteger(value) || value < 1 || value > most)
      refuse(name, value, `from 1 to ${most}`, RangeError);
  }
  if (!(timeout > 0)) refuse('timeout', timeout, 'a number of seconds above 0', RangeError);
  if (!Array.isArray(options.types ?? [])) refuse('types', types, 'a list');
  return {
    recording,
    codeObjects: new CodeObjects(recording),
    replacements: Object.entries(replaceKernels).map(([name, file]) => new Replacement(name, file)),
    repeat,
    rules: types.map(parseTypeRule),
    tolerance: checkedTolerance(options),
  };
}

/**
 * Runs a recording's launches again and compares their outputs. It is given as a path, or as the result of
 * `openRecording`. This needs a build of hipx and a GPU, and throws a HipxError if nothing can be run.
 */
export async function replay(source: Recording | string, options: ReplayOptions = {}): Promise<Replay> {
  const recording = storedForm(source);
  const isWhole = options.launch === undefined;
  const chosen = launchesOf(recording, options.launch);
  const settings = settingsOf(recording, options);
  for (const each of settings.replacements) {
    if (chosen.some((launch) => replacementFor(launch, settings) === each)) continue;
    throw each.refusal(
      isWhole
        ? `no launch is of a kernel named ${each.name}`
        : `that is not the name of ${titleOf(chosen[0])}`,
    );
  }

  const replayer = await Replayer.start(options.vgpu, options.timeout ?? DEFAULT_TIMEOUT_SECONDS);
  try {
    const [target = '', virtual] = (await replayer.ask('target')).toString().split('\n');
    const launches = await replayAll(chosen, new Gpu(replayer, target), settings);
    const gaps = isWhole ? [lackOfEnd(recording) ?? [], recording.gaps.map(gapText)].flat() : [];
    const has = (wanted: string): boolean => launches.some(({ verdict }) => verdict === wanted);
    const verdict = has('different')
      ? 'different'
      : has('incomplete') || gaps.length > 0
        ? 'incomplete'
        : 'same';
    const report: ReplayReport = { verdict, target, virtualGpu: virtual !== undefined, launches, gaps };
    return {
      ...report,
      unusedTypes: unusedRules(settings.rules, chosen).map(({ text }) => text),
      lines: () => reportLines(report, isWhole),
    };
  } finally {
    recording.contents.close();
    await replayer.stop();
  }
}
