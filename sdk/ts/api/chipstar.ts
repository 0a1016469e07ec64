// How the wrapped libraries differ where HIP is chipStar's.
import { type Platform, PLATFORMS } from '../setup/rocm.js';
import { LIBRARIES, type LibraryRow } from './libraries.js';

const DIFFERENCES: Readonly<Record<string, Partial<LibraryRow>>> = {
  hip: {
    headers: [
      // Unlike hip_runtime_api.h alone, this defines every type that the functions take.
      { path: 'hip/hip_runtime.h', needs: '__HIP_PLATFORM_SPIRV__' },
      { path: 'hip/spirv_spt.h', optional: true },
      { path: 'hip/hip_interop.h', optional: true },
      { path: 'hip/hip_ext.h', generatorOnly: true },
    ],
    soname: PLATFORMS.chipstar.soname,
  },
  // A driver beneath chipStar may load HSA, which is then left alone: no library has this name.
  hsa: { headers: [], soname: '(none)' },
};

/** The structs behind HIP's handles, which AMD leaves undefined and chipStar defines as empty. */
export const HANDLE_STRUCTS =
  /^(ihip(Event|Ctx|Stream|Module|ModuleSymbol)_t|ihipGraph|hipGraph(Node|Exec))$/;

/** The rows keep their places, which number the libraries in C++. */
export function librariesOn(platform: Platform): typeof LIBRARIES {
  if (platform === 'amd') return LIBRARIES;
  return LIBRARIES.map((row) => ({ ...row, ...DIFFERENCES[row.name], name: row.name, domain: row.domain }));
}
