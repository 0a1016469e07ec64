// Which functions launch, copy, fill, allocate or free, and the role of each of their parameters.
//
// Each function is written as a C prototype whose parameters are named by their roles, since the headers' own
// names change from release to release. `*address` points to the address, and `struct Extent` is described in
// `structRoles`, whether it is passed by value, by pointer or as an array. A prototype also stands for the
// function's per-thread twin, and for its Async form, which takes a stream at the end.
import type { MemoryKind } from '../../sdk/ts/api/enums.js';
import type { Meaning } from '../../sdk/ts/api/schema.js';

export const roles = [
  'stream',
  'count', // of the operations in one call

  'hostFunction', // the stub that stands for a kernel in the program
  'function', // a hipFunction_t
  'graph',
  ...['gridX', 'gridY', 'gridZ'], // in blocks
  ...['threadsX', 'threadsY', 'threadsZ'], // the grid in threads
  ...['blockX', 'blockY', 'blockZ'],
  'lds', // dynamic shared memory, in bytes
  ...['params', 'extra'], // a kernel's arguments: a pointer to each, or all in one buffer

  // `width` and `x` are in bytes; `columns` and `column` in elements, of the array if there is one.
  ...['width', 'columns', 'height', 'depth', 'direction', 'value'],
  ...['dst', 'dstHost', 'dstSymbol', 'dstArray', 'dstType', 'dstOperand', 'dstPitch', 'dstRows'],
  ...['src', 'srcHost', 'srcSymbol', 'srcArray', 'srcType', 'srcOperand', 'srcPitch', 'srcRows'],
  ...['dstX', 'dstColumn', 'dstY', 'dstZ', 'srcX', 'srcColumn', 'srcY', 'srcZ'],

  ...['address', 'size', 'pitch'],
  ...['bitsX', 'bitsY', 'bitsZ', 'bitsW', 'format', 'channels'], // of an array's elements
];

/** Parameters that hipx does not read. */
export const ignoredParameters = [
  ...['flags', 'startEvent', 'stopEvent', 'dstDevice', 'srcDevice', 'pool', 'handle', 'offset', 'levels'],
  ...['attributes', 'attributeIndices', 'attributeCount', 'failedIndex', 'elementSize'],
];

/** The role of each member of a struct. A dot leads into a nested struct. */
type Members = Readonly<Record<string, string>>;

const axes = (member: string, role: string): Members =>
  Object.fromEntries(['x', 'y', 'z'].map((axis) => [member + axis, role + axis.toUpperCase()]));
const bothEnds = (members: (end: string) => Members): Members => ({ ...members('dst'), ...members('src') });
const extent = (prefix: string, widthRole: string): Members => ({
  [`${prefix}width`]: widthRole,
  [`${prefix}height`]: 'height',
  [`${prefix}depth`]: 'depth',
});

const geometry = { ...axes('gridDim.', 'grid'), ...axes('blockDim.', 'block') };
const driverGeometry = {
  ...{ gridDimX: 'gridX', gridDimY: 'gridY', gridDimZ: 'gridZ' },
  ...{ blockDimX: 'blockX', blockDimY: 'blockY', blockDimZ: 'blockZ' },
  ...{ sharedMemBytes: 'lds', hStream: 'stream' },
};
const driverCopy2D = {
  ...bothEnds((end) => ({
    [`${end}XInBytes`]: `${end}X`,
    [`${end}Y`]: `${end}Y`,
    [`${end}MemoryType`]: `${end}Type`,
    [`${end}Host`]: `${end}Host`,
    [`${end}Device`]: end,
    [`${end}Array`]: `${end}Array`,
    [`${end}Pitch`]: `${end}Pitch`,
  })),
  ...{ WidthInBytes: 'width', Height: 'height' },
};
const peerCopy3D = {
  ...bothEnds((end) => ({
    ...axes(`${end}Pos.`, end),
    [`${end}Pos.x`]: `${end}Column`,
    [`${end}Array`]: `${end}Array`,
    [`${end}Ptr.ptr`]: end,
    [`${end}Ptr.pitch`]: `${end}Pitch`,
    [`${end}Ptr.ysize`]: `${end}Rows`,
  })),
  ...extent('extent.', 'columns'),
};
const arrayShape = { Width: 'columns', Height: 'height', Format: 'format', NumChannels: 'channels' };

export const structRoles: Readonly<Record<string, Members>> = {
  Grid: axes('', 'grid'),
  Block: axes('', 'block'),
  Launch: { ...geometry, func: 'hostFunction', args: 'params', sharedMem: 'lds', stream: 'stream' },
  Config: { ...geometry, dynamicSmemBytes: 'lds', stream: 'stream' },
  DriverLaunch: { ...driverGeometry, function: 'function', kernelParams: 'params' },
  DriverConfig: driverGeometry,
  Copy3D: { ...peerCopy3D, kind: 'direction' },
  PeerCopy3D: peerCopy3D,
  DriverCopy2D: driverCopy2D,
  DriverCopy3D: {
    ...driverCopy2D,
    ...bothEnds((end) => ({ [`${end}Z`]: `${end}Z`, [`${end}Height`]: `${end}Rows` })),
    Depth: 'depth',
  },
  BatchCopy3D: {
    ...bothEnds((end) => ({
      [`${end}.type`]: `${end}Operand`,
      [`${end}.op.array.array`]: `${end}Array`,
      [`${end}.op.ptr.ptr`]: end,
      [`${end}.op.ptr.rowLength`]: `${end}Pitch`,
      [`${end}.op.ptr.layerHeight`]: `${end}Rows`,
    })),
    ...extent('extent.', 'columns'),
  },
  Extent: extent('', 'width'),
  Filled: { ptr: 'dst', pitch: 'dstPitch', ysize: 'dstRows' },
  Pitched: { ptr: 'address', pitch: 'pitch' },
  Channels: { x: 'bitsX', y: 'bitsY', z: 'bitsZ', w: 'bitsW' },
  ArrayExtent: extent('', 'columns'),
  Array2D: arrayShape,
  Array3D: { ...arrayShape, Depth: 'depth' },
};

export interface Group {
  readonly meaning: Meaning;
  /** What an allocation makes, or what a free takes if that is not a pointer. */
  readonly memory?: MemoryKind;
  /** Bytes in a fill's value, if more than one. */
  readonly elementSize?: number;
  readonly prototypes: readonly string[];
}

const GRID = 'gridX, gridY, gridZ, blockX, blockY, blockZ';
const THREADS = 'threadsX, threadsY, threadsZ, blockX, blockY, blockZ';

export const groups: readonly Group[] = [
  {
    meaning: 'launch',
    prototypes: [
      'hipLaunchKernel(hostFunction, struct Grid, struct Block, params, lds, stream)',
      'hipLaunchCooperativeKernel(hostFunction, struct Grid, struct Block, params, lds, stream)',
      'hipExtLaunchKernel(hostFunction, struct Grid, struct Block, params, lds, stream, startEvent, stopEvent, flags)',
      'hipLaunchKernelExC(struct Config, hostFunction, params)',
      'hipLaunchCooperativeKernelMultiDevice(struct Launch, count, flags)',
      'hipExtLaunchMultiKernelMultiDevice(struct Launch, count, flags)',
      'hipLaunchByPtr(hostFunction)',
      `hipModuleLaunchKernel(function, ${GRID}, lds, stream, params, extra)`,
      `hipModuleLaunchCooperativeKernel(function, ${GRID}, lds, stream, params)`,
      'hipModuleLaunchCooperativeKernelMultiDevice(struct DriverLaunch, count, flags)',
      'hipDrvLaunchKernelEx(struct DriverConfig, function, params, extra)',
      `hipHccModuleLaunchKernel(function, ${THREADS}, lds, stream, params, extra, startEvent, stopEvent)`,
      `hipExtModuleLaunchKernel(function, ${THREADS}, lds, stream, params, extra, startEvent, stopEvent, flags)`,
      'hipGraphLaunch(graph, stream)',
    ],
  },
  {
    meaning: 'copy',
    prototypes: [
      'hipMemcpy(dst, src, width, direction)',
      'hipMemcpyWithStream(dst, src, width, direction, stream)',
      ...['HtoD', 'DtoH', 'DtoD'].map((way) => `hipMemcpy${way}(dst, src, width)`),
      'hipMemcpyPeer(dst, dstDevice, src, srcDevice, width)',
      'hipMemcpyToSymbol(dstSymbol, src, width, dstX, direction)',
      'hipMemcpyFromSymbol(dst, srcSymbol, width, srcX, direction)',
      'hipMemcpy2D(dst, dstPitch, src, srcPitch, width, height, direction)',
      'hipMemcpyParam2D(struct DriverCopy2D)',
      'hipDrvMemcpy2DUnaligned(struct DriverCopy2D)',
      'hipMemcpy3D(struct Copy3D)',
      'hipMemcpy3DPeer(struct PeerCopy3D)',
      'hipDrvMemcpy3D(struct DriverCopy3D)',
      'hipMemcpyBatchAsync(*dst, *src, *width, count, attributes, attributeIndices, attributeCount, failedIndex, stream)',
      'hipMemcpy3DBatchAsync(count, struct BatchCopy3D, failedIndex, flags, stream)',
      'hipMemcpyToArray(dstArray, dstX, dstY, src, width, direction)',
      'hipMemcpyFromArray(dst, srcArray, srcX, srcY, width, direction)',
      'hipMemcpy2DToArray(dstArray, dstX, dstY, src, srcPitch, width, height, direction)',
      'hipMemcpy2DFromArray(dst, dstPitch, srcArray, srcX, srcY, width, height, direction)',
      'hipMemcpy2DArrayToArray(dstArray, dstX, dstY, srcArray, srcX, srcY, width, height, direction)',
      ...['HtoA', 'DtoA'].map((way) => `hipMemcpy${way}(dstArray, dstX, src, width)`),
      ...['AtoH', 'AtoD'].map((way) => `hipMemcpy${way}(dst, srcArray, srcX, width)`),
      'hipMemcpyAtoA(dstArray, dstX, srcArray, srcX, width)',
    ],
  },
  {
    meaning: 'fill',
    prototypes: [
      'hipMemset(dst, value, width)',
      'hipMemset2D(dst, dstPitch, value, width, height)',
      'hipMemset3D(struct Filled, value, struct Extent)',
    ],
  },
  ...[8, 16, 32].map((bits): Group => ({
    meaning: 'fill',
    elementSize: bits / 8,
    prototypes: [
      `hipMemsetD${bits}(dst, value, columns)`,
      `hipMemsetD2D${bits}(dst, dstPitch, value, columns, height)`,
    ],
  })),
  {
    meaning: 'alloc',
    memory: 'device',
    prototypes: [
      'hipMalloc(*address, size)',
      'hipExtMallocWithFlags(*address, size, flags)',
      'hipMallocFromPoolAsync(*address, size, pool, stream)',
      'hipMallocPitch(*address, *pitch, width, height)',
      'hipMemAllocPitch(*address, *pitch, width, height, elementSize)',
      'hipMalloc3D(struct Pitched, struct Extent)',
    ],
  },
  {
    meaning: 'alloc',
    memory: 'pinned',
    prototypes: [
      ...['hipHostMalloc(*address, size, flags)', 'hipHostAlloc(*address, size, flags)'],
      ...['hipMallocHost(*address, size)', 'hipMemAllocHost(*address, size)'],
    ],
  },
  { meaning: 'alloc', memory: 'managed', prototypes: ['hipMallocManaged(*address, size, flags)'] },
  { meaning: 'alloc', memory: 'registered', prototypes: ['hipHostRegister(address, size, flags)'] },
  { meaning: 'alloc', memory: 'mapped', prototypes: ['hipMemMap(address, size, offset, handle, flags)'] },
  { meaning: 'alloc', memory: 'imported', prototypes: ['hipIpcOpenMemHandle(*address, handle, flags)'] },
  {
    meaning: 'alloc',
    memory: 'array',
    prototypes: [
      'hipMallocArray(*address, struct Channels, columns, height, flags)',
      'hipMalloc3DArray(*address, struct Channels, struct ArrayExtent, flags)',
      'hipMallocMipmappedArray(*address, struct Channels, struct ArrayExtent, levels, flags)',
      'hipArrayCreate(*address, struct Array2D)',
      'hipArray3DCreate(*address, struct Array3D)',
      'hipMipmappedArrayCreate(*address, struct Array3D, levels)',
    ],
  },
  {
    meaning: 'free',
    prototypes: [
      ...['hipFree(address)', 'hipHostFree(address)', 'hipFreeHost(address)', 'hipHostUnregister(address)'],
      ...['hipIpcCloseMemHandle(address)', 'hipMemUnmap(address, size)'],
    ],
  },
  {
    meaning: 'free',
    memory: 'array',
    prototypes: [
      ...['hipFreeArray(address)', 'hipArrayDestroy(address)'],
      ...['hipFreeMipmappedArray(address)', 'hipMipmappedArrayDestroy(address)'],
    ],
  },
];

/** Copies, fills, allocations and frees that may return before the device has done them. Launches all may. */
export const asynchronous = /Async$/;

/** Launches that go through the GPU's one cooperative queue. */
export const cooperative = /Cooperative/;

/** A HIP function with such a name must be in `groups` or in `meaningless`. */
export const soundsMeaningful =
  /Launch|cpy|Copy|Memset|[aA]lloc|Free|Array\w*(Create|Destroy)|Mem(Map|Unmap|Create)/;

/** Functions that only sound as if they had a meaning, and why. */
export const meaningless: readonly (readonly [RegExp, string])[] = [
  [/^hip(Drv)?Graph\w*Node/, 'it describes a node, which runs when its graph is launched'],
  [/^hipLaunchHostFunc$/, 'it runs no kernel'],
  [/^hipStreamCopyAttributes$/, 'it copies no memory'],
  [/^hipMem(Get|Retain)Allocation/, 'it asks about an allocation'],
  [/^hipMem(Create|AddressFree)$/, 'memory has an address only between hipMemMap and hipMemUnmap'],
  [/^hipMemMapArrayAsync$/, 'no release implements it'],
];
