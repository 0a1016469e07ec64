// The hooks of `hipx record`.
import {
  type Alloc,
  type Gap,
  gaps,
  type Operation,
  onAlloc,
  onCopy,
  onEnter,
  onExit,
  onFill,
  onFinish,
  onFree,
  onLaunch,
  onShutdown,
} from '../../core.js';
import { gapText } from '../../api/gap.js';
import { withLimit } from '../../base/limits.js';
import { warn } from '../../base/messages.js';
import { counted } from '../../base/counted.js';
import { RecordingWriter, type WriterOptions } from '../../formats/recording/recording-writer.js';
import { Capture } from './capture.js';
import { GraphTransferRecorder } from './graph-transfers.js';
import { Kernels, ON_CHIPSTAR, ORIGINAL_CODE } from './kernels.js';
import { LaunchRecorder } from './launches.js';
import { WaitLimits } from './wait-limits.js';
import { contentOf, type KnownAllocation, Session } from './session.js';
import { TransferRecorder } from './transfers.js';

export interface RecorderOptions extends WriterOptions {
  /** The kernels whose memory is kept: all, if there is none. */
  readonly kernels: readonly RegExp[];
  /** Kernels run without probes, and the allocations that they are given are saved whole. */
  readonly originalCode: boolean;
  readonly maxBufferBytes: number;
  readonly waitSeconds: number;
}

/** Memory of the other kinds comes with contents that mean something, or cannot be read yet. */
const FRESH_KINDS: readonly string[] = ['device', 'pinned', 'managed'];

/** What a larger allocation holds at first is read only if its kernels are going to be saved whole. */
const MAX_INITIAL_BYTES = 2 ** 20;

function recordAllocation(alloc: Alloc, session: Session, savesWhole: boolean): void {
  const size = Number(alloc.size);
  if (!FRESH_KINDS.includes(alloc.kind) || alloc.captured) return void session.addAllocation(alloc, alloc);
  const isRead = savesWhole || size <= MAX_INITIAL_BYTES;
  const { address, kind, device } = alloc;
  const fresh: Omit<KnownAllocation, 'id'> = { address, size, kind, device };
  const initial = isRead
    ? contentOf(session.hashedOnGpu(fresh) ?? session.capture.live(address, [size, 1, 1]))
    : undefined;
  // The host writes the other kinds unseen.
  const known = session.addAllocation(alloc, alloc, {
    initial,
    isFresh: (!isRead && alloc.kind === 'device') || undefined,
  });
  known.hashed = fresh.hashed;
}

function summarize(
  directory: string,
  session: Session,
  launches: LaunchRecorder,
  missed: readonly Gap[],
): void {
  const { launch, copy, fill, alloc } = session.counts;
  const counts = [
    counted(launch, 'launch', 'launches'),
    counted(copy, 'copy', 'copies'),
    counted(fill, 'fill'),
  ];
  warn(`recorded ${counts.join(', ')} and ${counted(alloc, 'allocation')} in ${directory}`);
  for (const filter of launches.idleFilters)
    warn(`--kernel ${filter.source} matched no kernel that was launched`);
  for (const [reason, count] of session.leftOut)
    warn(`left out the memory of ${counted(count, 'operation')}: ${reason}`);
  for (const [reason, count] of launches.untracked) {
    if (reason !== ORIGINAL_CODE && reason !== ON_CHIPSTAR)
      warn(
        `saved only the memory behind the pointers of ${counted(count, 'launch', 'launches')} without probes: ${reason}`,
      );
  }
  for (const gap of missed) warn(`the recording is incomplete: ${gapText(gap)}`);
  if (launches.outstandingCount > 0) warn(`${counted(launches.outstandingCount, 'kernel')} had not finished`);
}

/** Records the program that is run next into `directory`. */
export function startRecorder(directory: string, options: RecorderOptions): RecordingWriter {
  const writer = new RecordingWriter(directory, options);
  const session = new Session(writer, new Capture(writer.contents, options.maxBufferBytes));
  const waitLimits = new WaitLimits(1000 * options.waitSeconds);
  const kernels = new Kernels(writer, session.capture);
  const launches = new LaunchRecorder(session, kernels, waitLimits, options.kernels);
  const transfers = new TransferRecorder(session, waitLimits, () => launches.outstandingCount);
  const collect = session.guarded(({ pid }: { pid: number }) => launches.collect(pid));
  const graphs = new GraphTransferRecorder(session, waitLimits);

  /** What is being captured into a graph does not run now. */
  function whenRun<T extends Operation>(record: (operation: T) => void): (operation: T) => void {
    return session.guarded((operation: T) => {
      collect(operation);
      if (!operation.captured) record(operation);
    });
  }
  onFinish(() => kernels.stop());
  session.hasher.start();
  kernels.start(options.kernels, options.originalCode);
  // The order of these four is that in which a graph's launch reaches them.
  onCopy(
    { graphs: true },
    whenRun((copy) => (copy.inGraph ? graphs.add(copy) : transfers.record(copy))),
  );
  onFill(
    { graphs: true },
    whenRun((fill) => (fill.inGraph ? graphs.add(fill) : transfers.record(fill))),
  );
  onLaunch(
    whenRun((launch) => {
      if (launch.inGraph) graphs.recordUpTo(launch);
      launches.record(launch);
    }),
  );
  onEnter('hipGraphLaunch', (_, call) => session.attempt(() => graphs.recordRest(call)));

  onAlloc(session.guarded((alloc: Alloc) => recordAllocation(alloc, session, !kernels.hasProbes)));
  onFree(whenRun((free) => free.allocation && session.addFree(free, free.allocation)));
  onExit(['hipDeviceSynchronize', 'hipStreamSynchronize', 'hipEventSynchronize', 'hipMemcpy'], (_, call) =>
    collect(call),
  );
  onShutdown(collect);

  onFinish((end) => {
    const missed = gaps().filter((gap) => !kernels.isMadeUpFor(gap));
    session.flush();
    writer.close(end, missed);
    if (writer.failure)
      return warn(`the recording in ${directory} is cut short: ${withLimit(writer.failure)}`);
    summarize(directory, session, launches, missed);
    if (options.budget && writer.contents.chunksOverBudget > 0) {
      warn(
        `kept only the hashes of ${counted(writer.contents.chunksOverBudget, 'chunk')}: --max-bytes was reached`,
      );
    }
  });
  return writer;
}
