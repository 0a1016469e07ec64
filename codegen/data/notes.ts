// What ROCm's headers do not say. A function that is not mentioned here is still wrapped, typed and traced.

/** Exports that are left alone, and why. */
export const notWrapped: readonly (readonly [RegExp, string])[] = [
  [/^hiprtc/, 'the compiler library, libhiprtc, of which older runtimes carry a copy'],
  [/^hipRegister(Api|Activity|Tracer)Callback$/, "roctracer's private interface"],
  [/^hip(RemoveApi|RemoveActivity|InitActivity|EnableActivity)Callback$/, "roctracer's private interface"],
  [/^hipGetCmdName$/, "roctracer's private interface"],
  [/^__hipGetPCH$/, 'private to hiprtc, and declared in no header'],
];

/** Declared for tools and reached only through HSA's table. hipx calls them; programs cannot. */
export const tableOnly = /^hsa_amd_(queue_intercept_(create|register)|runtime_queue_create_register)$/;

/** Further symbols that a release may export for a declared function, with the same signature. */
export const olderSymbols: Readonly<Record<string, string>> = {
  hipGetDevicePropertiesR0000: 'hipGetDeviceProperties',
  hipChooseDeviceR0000: 'hipChooseDevice',
  hipExtModuleLaunchKernel:
    '_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j',
  hipHccModuleLaunchKernel:
    '_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_',
};

/** Ends the name of a function's twin for the per-thread default stream. Hooks on the function see both. */
export const perThreadSuffix = '_spt';

/** HSA's old names for memory orders. Such a function passes through the slot of the new name. */
export const memoryOrderSpellings: readonly (readonly [RegExp, string])[] = [
  [/_acquire$/, '_scacquire'],
  [/_release$/, '_screlease'],
  [/_acq_rel$/, '_scacq_screl'],
];

/** The structs that hold the runtimes' own slots, by the name of hipx's enumerator for each. */
export const dispatchTables: Readonly<Record<string, { struct: string; versionMacro: string }>> = {
  HipRuntime: { struct: 'HipDispatchTable', versionMacro: 'HIP_RUNTIME_API_TABLE_MAJOR_VERSION' },
  HipCompiler: { struct: 'HipCompilerDispatchTable', versionMacro: 'HIP_COMPILER_API_TABLE_MAJOR_VERSION' },
  HsaCore: { struct: 'CoreApiTable', versionMacro: 'HSA_CORE_API_TABLE_MAJOR_VERSION' },
  HsaAmd: { struct: 'AmdExtTable', versionMacro: 'HSA_AMD_EXT_API_TABLE_MAJOR_VERSION' },
};

/** Called with the runtime's or the loader's locks held, so that calling HIP from a hook can deadlock. */
export const underLocks = /^(hsa_|__hip(Register|Unregister))/;

/** These return the last error, so their result is not itself a failure that sets it. */
export const readsLastError = /^hip(GetLastError|PeekAtLastError|ExtGetLastError)$/;

/** The type of the result that HIP keeps as its last error. */
export const lastErrorType = 'hipError_t';

/** A macro renames a function or a struct whose layout has changed: hipDeviceProp_t to hipDeviceProp_tR0600. */
export const revisionSuffix = /R\d+$/;

/** Types that no signature mentions, but that hooks need: flags, attributes, packets and hipx's events. */
export const unmentionedEnums = /^(hip|HIP|hsa_)/;
export const unmentionedRecords = /^(hipx_|hsa_\w+_packet_t$)/;

/** Declared `char*`, but text that the function only reads. */
export const textParameters: ReadonlySet<string> = new Set(['deviceFunction', 'hostVar', 'deviceVar']);

/** Fields that are declared as arrays of `char`, but hold bytes, which a zero does not end. */
export const byteFields = /^(bytes|luid|pad|reserved)$/;

/** Structs that are passed by pointer to name an object. Their contents are not an argument. */
export const objectRecords = /^(hsa_queue_t|hipArray|hipMipmappedArray)$/;

/** Pointer parameters that are arrays, with the names that their length goes by. */
export const arrayLengths: Readonly<Record<string, readonly string[]>> = {
  pDependencies: ['numDependencies'],
  dependencies: ['numDependencies'],
  from: ['numDependencies'],
  to: ['numDependencies'],
  cuMask: ['cuMaskSize'],
  options: ['numOptions'],
  optionValues: ['numOptions'],
  launchParamsList: ['numDevices'],
  extSemArray: ['numExtSems'],
  paramsArray: ['numExtSems'],
  paramArray: ['count'],
  desc_list: ['count'],
  attributes: ['numAttributes', 'num_attributes'],
  agents: ['num_agents', 'num_agent'],
  consumers: ['num_consumers'],
  mapping_agents: ['num_agents'],
  dep_signals: ['num_dep_signals'],
  signals: ['signal_count'],
  conds: ['signal_count'],
  values: ['signal_count'],
  attribute_list: ['attribute_count'],
};
