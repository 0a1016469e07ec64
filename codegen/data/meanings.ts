// Which functions launch, copy, fill, allocate or free, and the role of each of their parameters.
//
// Roles go by position, as parameters are named differently from release to release. In a list of them, `_` is a
// parameter that has none, `*role` points to the value (or to an array of them), and a capital starts the name
// of a struct in `structRoles`, which may be passed by value, by pointer or as an array.
// A function with a per-thread twin stands for both.
import type { MemoryKind } from '../../sdk/ts/api/enums.js';
import type { Meaning } from '../../sdk/ts/api/schema.js';

export const roles = [
  'stream',
  'count', // of the operations in one call

  'hostFunction',
  'function',
  'graph',
  ...['gridX', 'gridY', 'gridZ'], // in blocks
  ...['threadsX', 'threadsY', 'threadsZ'], // the grid in threads
  ...['blockX', 'blockY', 'blockZ'],
  ...['lds', 'params', 'extra'],

  // `width` and `x` are in bytes; `columns` and `column` in elements, of the array if there is one.
  ...['width', 'columns', 'height', 'depth', 'direction', 'value'],
  ...['dst', 'dstHost', 'dstSymbol', 'dstArray', 'dstType', 'dstOperand', 'dstPitch', 'dstRows'],
  ...['src', 'srcHost', 'srcSymbol', 'srcArray', 'srcType', 'srcOperand', 'srcPitch', 'srcRows'],
  ...['dstX', 'dstColumn', 'dstY', 'dstZ', 'srcX', 'srcColumn', 'srcY', 'srcZ'],

  ...['address', 'size', 'pitch'],
  ...['bitsX', 'bitsY', 'bitsZ', 'bitsW', 'format', 'channels'], // of an array's elements
];

/** From a member, with dots for nested ones, to its role. */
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
  /** Bytes in a fill's value. */
  readonly elementSize?: number;
  /** From names, with `|` between them, to the roles of their parameters. `[Async]` adds a form that ends with a stream. */
  readonly functions: Readonly<Record<string, string>>;
}

const BLOCK = 'blockX blockY blockZ';
const IN_THREADS = `function threadsX threadsY threadsZ ${BLOCK} lds stream params extra _ _`;

const fills = (elementSize: number, bits: number): Group => ({
  meaning: 'fill',
  elementSize,
  functions: {
    [`hipMemsetD${bits}[Async]`]: 'dst value columns',
    [`hipMemsetD2D${bits}[Async]`]: 'dst dstPitch value columns height',
  },
});
const allocations = (memory: MemoryKind, functions: Group['functions']): Group => ({
  meaning: 'alloc',
  memory,
  functions,
});

export const groups: readonly Group[] = [
  {
    meaning: 'launch',
    functions: {
      'hipLaunchKernel|hipLaunchCooperativeKernel': 'hostFunction Grid Block params lds stream',
      hipExtLaunchKernel: 'hostFunction Grid Block params lds stream _ _ _',
      hipLaunchKernelExC: 'Config hostFunction params',
      'hipLaunchCooperativeKernelMultiDevice|hipExtLaunchMultiKernelMultiDevice': 'Launch count _',
      hipLaunchByPtr: 'hostFunction',
      hipModuleLaunchKernel: `function gridX gridY gridZ ${BLOCK} lds stream params extra`,
      hipModuleLaunchCooperativeKernel: `function gridX gridY gridZ ${BLOCK} lds stream params`,
      hipModuleLaunchCooperativeKernelMultiDevice: 'DriverLaunch count _',
      hipDrvLaunchKernelEx: 'DriverConfig function params extra',
      hipHccModuleLaunchKernel: IN_THREADS,
      hipExtModuleLaunchKernel: `${IN_THREADS} _`,
      hipGraphLaunch: 'graph stream',
    },
  },
  {
    meaning: 'copy',
    functions: {
      'hipMemcpy[Async]': 'dst src width direction',
      hipMemcpyWithStream: 'dst src width direction stream',
      'hipMemcpyHtoD[Async]|hipMemcpyDtoH[Async]|hipMemcpyDtoD[Async]': 'dst src width',
      'hipMemcpyPeer[Async]': 'dst _ src _ width',
      'hipMemcpyToSymbol[Async]': 'dstSymbol src width dstX direction',
      'hipMemcpyFromSymbol[Async]': 'dst srcSymbol width srcX direction',
      'hipMemcpy2D[Async]': 'dst dstPitch src srcPitch width height direction',
      'hipMemcpyParam2D[Async]|hipDrvMemcpy2DUnaligned': 'DriverCopy2D',
      'hipMemcpy3D[Async]': 'Copy3D',
      'hipMemcpy3DPeer[Async]': 'PeerCopy3D',
      'hipDrvMemcpy3D[Async]': 'DriverCopy3D',
      hipMemcpyBatchAsync: '*dst *src *width count _ _ _ _ stream',
      hipMemcpy3DBatchAsync: 'count BatchCopy3D _ _ stream',
      hipMemcpyToArray: 'dstArray dstX dstY src width direction',
      hipMemcpyFromArray: 'dst srcArray srcX srcY width direction',
      'hipMemcpy2DToArray[Async]': 'dstArray dstX dstY src srcPitch width height direction',
      'hipMemcpy2DFromArray[Async]': 'dst dstPitch srcArray srcX srcY width height direction',
      hipMemcpy2DArrayToArray: 'dstArray dstX dstY srcArray srcX srcY width height direction',
      'hipMemcpyHtoA[Async]|hipMemcpyDtoA': 'dstArray dstX src width',
      'hipMemcpyAtoH[Async]|hipMemcpyAtoD': 'dst srcArray srcX width',
      hipMemcpyAtoA: 'dstArray dstX srcArray srcX width',
    },
  },
  {
    meaning: 'fill',
    elementSize: 1,
    functions: {
      'hipMemset[Async]': 'dst value width',
      'hipMemset2D[Async]': 'dst dstPitch value width height',
      'hipMemset3D[Async]': 'Filled value Extent',
    },
  },
  fills(1, 8),
  fills(2, 16),
  fills(4, 32),
  allocations('device', {
    'hipMalloc[Async]': '*address size',
    hipExtMallocWithFlags: '*address size _',
    hipMallocFromPoolAsync: '*address size _ stream',
    hipMallocPitch: '*address *pitch width height',
    hipMemAllocPitch: '*address *pitch width height _',
    hipMalloc3D: 'Pitched Extent',
  }),
  allocations('pinned', {
    'hipHostMalloc|hipHostAlloc': '*address size _',
    'hipMallocHost|hipMemAllocHost': '*address size',
  }),
  allocations('managed', { hipMallocManaged: '*address size _' }),
  allocations('registered', { hipHostRegister: 'address size _' }),
  allocations('mapped', { hipMemMap: 'address size _ _ _' }),
  allocations('imported', { hipIpcOpenMemHandle: '*address _ _' }),
  allocations('array', {
    hipMallocArray: '*address Channels columns height _',
    hipMalloc3DArray: '*address Channels ArrayExtent _',
    hipMallocMipmappedArray: '*address Channels ArrayExtent _ _',
    hipArrayCreate: '*address Array2D',
    hipArray3DCreate: '*address Array3D',
    hipMipmappedArrayCreate: '*address Array3D _',
  }),
  {
    meaning: 'free',
    functions: {
      'hipFree[Async]|hipHostFree|hipFreeHost|hipHostUnregister|hipIpcCloseMemHandle': 'address',
      hipMemUnmap: 'address size',
    },
  },
  {
    meaning: 'free',
    memory: 'array',
    functions: { 'hipFreeArray|hipArrayDestroy|hipFreeMipmappedArray|hipMipmappedArrayDestroy': 'address' },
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
