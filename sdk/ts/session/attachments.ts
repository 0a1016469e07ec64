import type { Library } from '../api/schema.js';
import type { Host } from '../bridge/host.js';

// In the order of the enums in runtime/attach.
const LIBRARIES = ['hip', 'hsa', 'roctx', 'roctxSdk'] as const satisfies readonly Library[];
const ROUTES = ['not loaded', 'exports', 'late exports', 'table', 'refused'] as const;

/** A runtime that one of the program's processes loaded, and how hipx reached it. */
export interface Attachment {
  readonly pid: number;
  readonly library: Library;
  readonly route: (typeof ROUTES)[number];
  readonly path: string;
}

export function readAttachments({ view, layout }: Host): Attachment[] {
  const length = view.getUint32(layout.channel.reportLength, true);
  const report = Buffer.from(view.buffer, layout.channel.report, length).toString();
  return [...new Set(report.split('\n'))].flatMap((line) => {
    const [, pid, libraryNumber, routeNumber, path = ''] = /^(\d+)\t(\d)\t(\d)\t(.*)$/.exec(line) ?? [];
    const library = LIBRARIES[Number(libraryNumber)];
    const route = ROUTES[Number(routeNumber)];
    return library && route ? [{ pid: Number(pid), library, route, path }] : [];
  });
}
