// When a trace collects. runtime/trace/control/pauses.h reads the variables.
import { type Command, InvalidArgumentError, Option } from 'commander';

import { MAX_SECONDS } from '../../sdk/ts/session/run-program.js';
import { addWindowOptions, type WindowOptions } from '../window.js';

const SECONDS_IN = { hour: 3600, min: 60, sec: 1, msec: 1e-3, usec: 1e-6, nsec: 1e-9 } as const;
/** Longer than any run, and its nanoseconds fit in 64 bits. */
const FOR_EVER = 1e10;

type Period = readonly [delay: number, duration: number, repeat: number];

export interface PeriodOptions extends WindowOptions {
  readonly collectionPeriod?: readonly Period[];
  readonly collectionPeriodUnit?: keyof typeof SECONDS_IN;
  readonly selectedRegions?: boolean;
}

function parsePeriods(text: string, earlier: readonly Period[] = []): Period[] {
  const parse = (word: string): Period => {
    const [delay = NaN, duration = 0, repeat = 0] =
      /^([\d.]+):([\d.]+):(\d{1,15})$/.exec(word)?.slice(1).map(Number) ?? [];
    if (delay >= 0 && duration > 0) return [delay, duration, repeat];
    throw new InvalidArgumentError(
      'It must be DELAY:DURATION:REPEAT, such as 10:2:1, with a duration above 0.',
    );
  };
  return [...earlier, ...text.trim().split(/\s+/).map(parse)];
}

export function addPeriodOptions(command: Command): Command {
  const periods = new Option(
    '-P, --collection-period <PERIODS...>',
    'trace in periods of DELAY:DURATION:REPEAT; a REPEAT of 0 is for ever',
  );
  const unit = new Option('--collection-period-unit <UNIT>', 'the unit of -P; sec by default');
  return addWindowOptions(command)
    .addOption(periods.argParser(parsePeriods).conflicts(['delay', 'duration']))
    .addOption(unit.choices(Object.keys(SECONDS_IN)))
    .option('--selected-regions', 'trace only after roctxProfilerResume, until roctxProfilerPause')
    .addOption(new Option('--attach <PID>').hideHelp())
    .addOption(new Option('--attach-duration-msec <TIME>').hideHelp())
    .on('option:attach', (pid: string) => command.parseOptions(['--pid', pid]))
    .on('option:attach-duration-msec', (time: string) =>
      command.parseOptions(['--duration', String(Number(time) / 1000)]),
    );
}

/** Call it just before the run, since the periods start now. A process is attached only for as long as they last. */
export function timingOf(options: PeriodOptions): WindowOptions & { env: NodeJS.ProcessEnv } {
  const { pid, delay, duration, collectionPeriod = [], collectionPeriodUnit = 'sec' } = options;
  const unit = SECONDS_IN[collectionPeriodUnit];
  const periods = collectionPeriod.map(([wait, length, repeat]): Period => [
    wait * unit,
    length * unit,
    repeat,
  ]);
  if (pid === undefined && (delay ?? duration) !== undefined)
    periods.push([delay ?? 0, duration ?? FOR_EVER, 1]);
  const nanoseconds = (seconds: number): bigint => BigInt(Math.ceil(Math.min(seconds, FOR_EVER) * 1e9));
  const env = {
    HIPX_TRACE_PERIODS: periods
      .map(([wait, length, repeat]) => `${nanoseconds(wait)}:${nanoseconds(length)}:${repeat}`)
      .join(),
    HIPX_TRACE_ORIGIN: periods.length > 0 ? String(process.hrtime.bigint()) : '',
    HIPX_TRACE_REGIONS: options.selectedRegions ? '1' : '',
  };
  if (pid === undefined) return { env };
  const total = periods.reduce(
    (sum, [wait, length, repeat]) => sum + (wait + length) * (repeat || Infinity),
    0,
  );
  return { env, pid, delay, duration: total > 0 && total <= MAX_SECONDS ? total : duration };
}
