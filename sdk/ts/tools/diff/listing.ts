// A recording as `hipx show` prints it.
import { counted } from '../../base/counted.js';
import { isTracked } from './arguments.js';
import { chunksText } from './cause-text.js';
import type { Side } from '../../formats/recording/memory/cursor.js';
import { SpanComparer } from '../../formats/recording/memory/spans.js';
import { NOTHING_UNCOVERED } from '../../formats/recording/memory/unwritten.js';
import { elementTypeNamed, formatValue, viewOfHex } from '../../formats/recording/element-types.js';
import {
  type Argument,
  type Content,
  isLeftOut,
  type Launch,
  type Operation,
  type Place,
  type Recording,
  allocationOf,
  type Work,
} from '../../formats/recording/model.js';
import {
  argumentLabel,
  effectOf,
  elementOf,
  fieldOf,
  NO_ARGUMENT,
  type Region,
  regionsOf,
  runsOfRegion,
} from '../../formats/recording/regions.js';
import { bytesIn, intersection, type Runs, shifted } from '../../formats/recording/runs.js';
import type { Sparse } from '../../formats/recording/sparse.js';
import { endingText, titleOf } from './wording.js';

const MAX_HEX_DIGITS = 64;

function valueText({ bytes, element, isPointer }: Argument, launch: Launch): string {
  const view = viewOfHex(bytes);
  const loss = isTracked(launch) ? '' : ', so its memory was left out';
  if (isPointer) return /^0*$/.test(bytes) ? 'null' : `in no known allocation${loss}`;
  const type = elementTypeNamed(element);
  if (!type || view.byteLength % type.size !== 0) {
    return `${counted(view.byteLength, 'byte')}: ${bytes.slice(0, MAX_HEX_DIGITS)}${bytes.length > MAX_HEX_DIGITS ? '...' : ''}`;
  }
  return Array.from({ length: view.byteLength / type.size }, (_, index) =>
    formatValue(type.read(view, index * type.size), type),
  ).join(', ');
}

class Listing {
  private readonly spans: SpanComparer;

  constructor(private readonly recording: Recording) {
    const { contents } = recording;
    this.spans = new SpanComparer(contents, contents, undefined, { atol: 0, rtol: 0, bitwise: true });
  }

  lines(operation: Operation): string[] {
    if (operation.kind === 'free') return [`Free of ${this.placeText({ ...operation, offset: 0 })}`];
    if (operation.kind === 'alloc') {
      const { number, memory, size, address } = operation;
      return [`Allocation #${number} (${memory}, ${counted(size, 'byte')}) at 0x${address.toString(16)}`];
    }
    const place = `stream ${operation.stream}, thread ${operation.thread}${operation.error ? `, failed with error ${operation.error}` : ''}`;
    const heading = `${titleOf(operation)}${this.summary(operation)}${operation.inGraph ? ', in a graph' : ''}, ${place}`;
    if (operation.kind === 'launch')
      return [heading, ...this.argumentLines(operation).map((line) => `  ${line}`)];
    if (operation.leftOut) return [heading, `  left out: ${operation.leftOut}`];
    const isMissing = operation.kind === 'copy' && !operation.error && isLeftOut(operation.data);
    return isMissing ? [heading, `  left out: ${operation.data.leftOut}`] : [heading];
  }

  private placeText(place: Place | undefined): string {
    if (!place) return 'host memory';
    return `allocation #${allocationOf(this.recording, place.allocation).number}${place.offset > 0 ? ` + ${place.offset}` : ''}`;
  }

  private summary(work: Work): string {
    if (work.kind !== 'launch' && work.leftOut) return '';
    if (work.kind === 'fill') return ` of ${this.placeText(work.destination)}`;
    if (work.kind === 'copy')
      return ` from ${this.placeText(work.source)} to ${this.placeText(work.destination)}`;
    const { grid, block, sharedBytes, device } = work;
    return ` grid ${grid.join('x')}, block ${block.join('x')}, shared ${sharedBytes}, device ${device}`;
  }

  private argumentLines(launch: Launch): string[] {
    const regions = regionsOf(launch, this.recording);
    const regionText = (region: Region): string => {
      const name = region.buffer?.name && region.argument !== NO_ARGUMENT ? ` (${region.buffer.name})` : '';
      const memory = `${this.placeText(region)}${name}, ${counted(region.length, 'byte')}`;
      return `${memory}${launch.error ? '' : `, ${this.effectText(launch, region)}`}`;
    };
    const others = regions
      .filter(({ argument }) => argument === NO_ARGUMENT)
      .map((region) => `${region.buffer?.name || 'Also'}: ${regionText(region)}`);
    const lines = launch.args.flatMap((argument, index) => {
      const label = `${argumentLabel(index)}${argument.type ? ` (${argument.type})` : ''}`;
      const behind = regions
        .filter((region) => region.argument === index)
        .map((region) => {
          const field = fieldOf(launch, region);
          return `${field === undefined ? label : argumentLabel(index, field)}: ${regionText(region)}`;
        });
      return argument.isPointer && behind.length > 0
        ? behind
        : [`${label}: ${valueText(argument, launch)}`, ...behind];
    });
    return [...lines, ...others, ...(launch.unseen ? [`left out: ${launch.unseen}`] : [])];
  }

  private effectText(launch: Launch, region: Region): string {
    const { before, after, touched } = effectOf({ launch, region });
    if (isLeftOut(before)) return `left out: ${before.leftOut}`;
    if (isLeftOut(after)) return `left out: ${after.leftOut}`;
    const side = (content: Content): Side => ({
      content,
      origin: region.offset,
      uncovered: NOTHING_UNCOVERED,
    });
    const type = elementTypeNamed(elementOf(launch, region));
    const start = (region.lead % (type?.size ?? 1)) - region.lead;
    const runsIn = (sparse: Sparse): Runs =>
      intersection(
        runsOfRegion(region),
        shifted(sparse.runs(region.offset - region.lead, region.offset + region.length), -region.offset),
      );
    const [read, written] = touched ? [runsIn(touched.read), runsIn(touched.written)] : [];
    const span = { a: side(before), b: side(after), start, end: region.length, runs: written, type };
    const change = this.spans.compare(span);
    const parts = [
      ...(change.first
        ? [
            `${counted(change.count, type ? `${type.name} value` : 'byte')} changed (first: idx ${change.first.index}: ${change.first.a} -> ${change.first.b})`,
          ]
        : []),
      ...(change.chunks > 0 ? [chunksText(change)] : []),
    ];
    const amounts = read && written ? `${bytesIn(read)} read, ${bytesIn(written)} written, ` : '';
    return `${amounts}${parts.join(', ') || 'unchanged'}`;
  }
}

export function* listingLines(recording: Recording): Generator<string> {
  const listing = new Listing(recording);
  const { command = [], virtualGpu, operations, ending } = recording;
  yield `# Recording${virtualGpu ? ' (virtual GPU)' : ''}: ${command.join(' ')}`;
  for (const operation of operations) yield* listing.lines(operation);
  yield ending ? `The program ended with ${endingText(ending)}.` : 'The recording was cut short.';
}
