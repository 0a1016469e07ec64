// The libraries whose functions hipx wraps. The generator makes the C++ side's tables from these rows.

export interface Header {
  /** Under ROCm's include folder, or absolute. */
  readonly path: string;
  /** Some releases lack it. */
  readonly optional?: boolean;
  /** Only the generator reads it. Tools get the other headers with hipx.hpp, for the types of arguments. */
  readonly generatorOnly?: boolean;
  /** A macro without which it does not compile. */
  readonly needs?: string;
}

export interface LibraryRow {
  /** An identifier, as traces store it. With a capital, it is the C++ enumerator. */
  readonly name: string;
  /** For messages. */
  readonly label: string;
  /** Read in this order. */
  readonly headers: readonly Header[];
  /** Tells its functions, and the macros that name its flags, from all else that the headers declare. */
  readonly functions: RegExp;
  /** A loaded object is this library if its soname starts so, and it exports `keySymbol`. */
  readonly soname: string;
  readonly keySymbol: string;
  /** Of its calls in a trace. */
  readonly domain: string;
  /** A call that returns this type has failed unless the value is 0. */
  readonly statusType?: string;
  /** The patterns that each group stands for. The first group is the whole library. */
  readonly groups: Readonly<Record<`@${string}`, string>>;
}

const ROCTX = { label: 'ROCTx', functions: /^roctx[A-Z]/, keySymbol: 'roctxMarkA', domain: 'roctx' } as const;

const ROWS = [
  {
    name: 'hip',
    label: 'HIP',
    headers: [
      { path: 'hip/hip_runtime_api.h', needs: '__HIP_PLATFORM_AMD__' },
      { path: 'hip/library_types.h', optional: true },
      { path: 'hip/hip_ext.h', generatorOnly: true },
      { path: 'hip/hip_deprecated.h', optional: true },
      { path: 'hip/hip_gl_interop.h', optional: true },
      { path: 'hip/amd_detail/hip_api_trace.hpp', optional: true, generatorOnly: true },
    ],
    functions: /^(__)?hip[A-Z]/,
    soname: 'libamdhip64',
    keySymbol: 'hipMalloc',
    domain: 'hip',
    statusType: 'hipError_t',
    groups: { '@hip': 'hip*,__hip*', '@hip-runtime': 'hip*', '@hip-compiler': '__hip*' },
  },
  {
    name: 'hsa',
    label: 'HSA',
    headers: [
      { path: 'hsa/hsa.h' },
      { path: 'hsa/hsa_ext_amd.h' },
      { path: 'hsa/hsa_ext_image.h' },
      { path: 'hsa/hsa_ext_finalize.h', optional: true },
      { path: 'hsa/hsa_ven_amd_pc_sampling.h', optional: true },
      { path: 'hsa/hsa_amd_tool.h', optional: true },
      { path: 'hsa/hsa_api_trace.h', generatorOnly: true, needs: 'AMD_INTERNAL_BUILD' },
    ],
    functions: /^hsa_/,
    soname: 'libhsa-runtime64',
    keySymbol: 'hsa_init',
    domain: 'hsa',
    statusType: 'hsa_status_t',
    groups: { '@hsa': 'hsa_*', '@hsa-core': 'hsa_*,!hsa_amd_*,!hsa_ext_*', '@hsa-amd': 'hsa_amd_*' },
  },
  // Two libraries offer the same ROCTx functions.
  {
    ...ROCTX,
    name: 'roctx',
    headers: [{ path: 'roctracer/roctx.h', optional: true }],
    soname: 'libroctx64',
    groups: { '@marker': 'roctx*' },
  },
  { ...ROCTX, name: 'roctxSdk', headers: [], soname: 'librocprofiler-sdk-roctx', groups: {} },
] as const satisfies readonly LibraryRow[];

export type Library = (typeof ROWS)[number]['name'];
/** hooks/functions.ts adds those of a build. `hipx/tools` goes without, so that its types need no build. */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type
export interface Domains extends Record<(typeof ROWS)[number]['domain'], unknown> {}
// Extract changes no member. It makes editors and the compiler show the type under its name.
export type Domain = Extract<keyof Domains, string>;

export const LIBRARIES: readonly (LibraryRow & { readonly name: Library; readonly domain: Domain })[] = ROWS;

/** A library of ROCm's, for which `hipx api add` needs only the name. Its notes are in codegen/data/notes/. */
export interface AddableRow {
  readonly name: string;
  /** What the names of its functions start with. */
  readonly prefix: string;
  readonly headers: readonly string[];
  /** Its file, without "lib" and ".so". The first that exists counts. */
  readonly files: readonly string[];
  /** Macros that make the headers declare all that it exports. */
  readonly defines?: readonly string[];
}

const rocmLibrary = (name: string, prefix = `${name}_`): AddableRow => ({
  name,
  prefix,
  headers: [`${name}/${name}.h`],
  files: [name],
});

export const ADDABLE_LIBRARIES: readonly AddableRow[] = [
  { ...rocmLibrary('rocblas'), defines: ['ROCBLAS_BETA_FEATURES_API'] },
  // Before hipBLAS, whose prefix starts this one's.
  {
    ...rocmLibrary('hipblaslt', 'hipblasLt'),
    headers: ['hipblaslt/hipblaslt.h', 'hipblaslt/hipblaslt-ext-op.h'],
  },
  rocmLibrary('hipblas', 'hipblas'),
  rocmLibrary('rocfft'),
  rocmLibrary('rocsparse'),
  rocmLibrary('rocsolver'),
  rocmLibrary('rocrand'),
  { ...rocmLibrary('miopen', 'miopen'), files: ['MIOpen'], defines: ['MIOPEN_BETA_API'] },
  rocmLibrary('rccl', 'nccl'),
  { name: 'hiprtc', prefix: 'hiprtc', headers: ['hip/hiprtc.h'], files: ['hiprtc', 'amdhip64'] },
];

/** For a message about a function or an @group that is missing: how to get it, if it is of one of those. */
export function adviceOn(name: string, isAdded: (library: string) => boolean): string {
  const row = ADDABLE_LIBRARIES.find((each) => name.startsWith(each.prefix) || name === `@${each.name}`);
  return row && !isAdded(row.name) ? `; run \`hipx api add ${row.name}\` first` : '';
}
