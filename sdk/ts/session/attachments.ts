import { ROUTES } from '../api/enums.js';
import { host } from '../bridge/host.js';

/** A runtime that one of the program's processes loaded, and how hipx reached it. */
export interface Attachment {
  readonly pid: number;
  /** The number of the first function of the build that the process got. */
  readonly build: number;
  /** The name of one of LIBRARIES, or of an added library. */
  readonly library: string;
  readonly route: (typeof ROUTES)[number];
  readonly path: string;
  /** For HIP: "6.4", or "6" if it never started and its file's name tells no more. */
  readonly version?: string;
  /** For HSA, after the first call: whether its table let hipx intercept queues. */
  readonly seesQueues?: boolean;
}

function parseLine(line: string): Attachment | undefined {
  const [, pid, build, library, routeNumber, detail, path = ''] =
    /^(\d+)\t(\d+)\t(\w+)\t(\d+)\t(.*?)\t(.*)$/.exec(line) ?? [];
  const route = ROUTES[Number(routeNumber)];
  if (!library || !route) return undefined;
  const details = library === 'hip' ? { version: detail } : { seesQueues: detail === 'queues' };
  return { pid: Number(pid), build: Number(build), library, route, path, ...(detail && details) };
}

export function readAttachments(): Attachment[] {
  const { view, layout } = host();
  const length = view.getUint32(layout.channel.reportLength, true);
  const report = Buffer.from(view.buffer, layout.channel.report, length).toString();
  // A later line on the same file tells more.
  const found = new Map<string, Attachment>();
  for (const attachment of report.split('\n').flatMap((line) => parseLine(line) ?? [])) {
    const key = `${attachment.pid} ${attachment.library} ${attachment.route} ${attachment.path}`;
    found.set(key, { ...found.get(key), ...attachment });
  }
  return [...found.values()];
}
