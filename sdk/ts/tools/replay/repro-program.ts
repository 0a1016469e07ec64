// The text of the program that `hipx repro` writes. Nothing of a recording becomes code in it, except numbers.
import { elementTypeNamed, viewOfHex } from '../../formats/recording/element-types.js';
import type { Argument, Launch } from '../../formats/recording/model.js';
import { titleOf } from './choose.js';
import type { Parameter } from './code.js';
import { type Pointer, POINTER_BYTES, type Pointers, pointersIn } from './pointers.js';
import { type Block, type Moment, PAGE_BYTES, type Scene, threadsOf } from './scene.js';

export const CODE_FILE = 'kernel.co';

export const MAKEFILE = `# Where HIP is not installed in /usr or /opt/rocm: make ROCM_PATH=...
ROCM_PATH ?= /opt/rocm

repro: repro.cpp
\t$(CXX) -std=c++17 -D__HIP_PLATFORM_AMD__ -I$(ROCM_PATH)/include $(CXXFLAGS) repro.cpp -o repro \\
\t  -L$(ROCM_PATH)/lib -Wl,-rpath,$(ROCM_PATH)/lib $(LDFLAGS) -lamdhip64
`;

const HELPERS = `#include <libgen.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <vector>

#define CHECK(call) \\
  if (const hipError_t error = (call)) fprintf(stderr, "%s: %s\\n", #call, hipGetErrorName(error)), exit(2)

// Where each allocation and variable lies on the GPU.
std::vector<char*> memory;

struct Pointer { int64_t at, memory, offset; };
struct Stretch {
  int64_t offset;
  std::vector<char> bytes;
  std::vector<Pointer> pointers;  // among the bytes, which have the addresses of the recorded run
};

// A file of data has, for each stretch: its offset, its size and its number of pointers, its bytes, and its pointers.
std::vector<Stretch> readStretches(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<Stretch> all;
  while (file && file.peek() != EOF) {
    int64_t header[3] = {};
    file.read((char*)header, sizeof header);
    Stretch& next = all.emplace_back(Stretch{header[0], std::vector<char>(header[1]), std::vector<Pointer>(header[2])});
    file.read(next.bytes.data(), header[1]).read((char*)next.pointers.data(), header[2] * sizeof(Pointer));
  }
  if (!file) fprintf(stderr, "cannot read %s\\n", path), exit(2);
  return all;
}

void setPointer(void* place, char* address) { memcpy(place, &address, sizeof address); }

void restore(char* base, const char* path) {
  for (auto& [offset, bytes, pointers] : readStretches(path)) {
    for (const Pointer& each : pointers) setPointer(&bytes[each.at], memory[each.memory] + each.offset);
    CHECK(hipMemcpy(base + offset, bytes.data(), bytes.size(), hipMemcpyDefault));
  }
}

bool matches(char* base, const char* path, const char* name) {
  for (auto& [offset, recorded, pointers] : readStretches(path)) {
    std::vector<char> found(recorded.size());
    CHECK(hipMemcpy(found.data(), base + offset, found.size(), hipMemcpyDefault));
    for (const Pointer& each : pointers) {
      if (memcmp(&found[each.at], &recorded[each.at], sizeof(void*)) != 0)
        setPointer(&recorded[each.at], memory[each.memory] + each.offset);
    }
    const size_t at = std::mismatch(found.begin(), found.end(), recorded.begin()).first - found.begin();
    if (at == found.size()) continue;
    printf("%s differs from byte %zu on: 0x%02hhx recorded, 0x%02hhx now\\n", name, offset + at, recorded[at], found[at]);
    return false;
  }
  return true;
}
`;

const ALLOCATORS: Readonly<Record<string, string>> = {
  pinned: 'hipHostMalloc',
  registered: 'hipHostMalloc',
  managed: 'hipMallocManaged',
};

/** Octal escapes have a fixed length, and a question mark could start a trigraph. */
function literal(text: string): string {
  const escaped = (character: string): string => `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`;
  return `"${Buffer.from(text)
    .toString('latin1')
    .replace(/[^ -~]|["\\?]/g, escaped)}"`;
}

function comment(text: string): string {
  return `// ${text.replace(/[^ -~]|[\\?]/g, '_')}`;
}

export function dataFileOf(block: number, moment: Moment): string {
  return `memory${block}.${moment}`;
}

/** The code object's entry of `memory` follows those of the blocks. */
export function placeOf(
  { blocks, kernel }: Scene,
  { target, value }: Pointer,
): [memory: number, offset: number] {
  return target === 'code'
    ? [blocks.length, value - kernel.address]
    : [blocks.indexOf(target), value - target.start];
}

function addressText(scene: Scene, pointer: Pointer): string {
  const [memory, offset] = placeOf(scene, pointer);
  return `memory[${memory}]${offset === 0 ? '' : offset > 0 ? ` + ${offset}` : ` - ${-offset}`}`;
}

/** Undefined unless it is a number that C++ can spell exactly. */
function numberDeclaration(
  name: string,
  { element, isPointer, bytes }: Argument,
  size: number,
): string | undefined {
  const type = elementTypeNamed(isPointer ? undefined : element);
  if (type?.size !== size || bytes.length !== 2 * size || (type.isFloat && size === 2)) return undefined;
  const value = type.read(viewOfHex(bytes), 0);
  if (!type.isFloat) {
    const suffix = type.name === 'uint64' ? 'U' : '';
    return value === -(2n ** 63n) ? undefined : `${type.name}_t ${name} = ${value}${suffix};`;
  }
  const text = Object.is(value, -0) ? '-0.0' : (value as number).toExponential();
  return Number.isFinite(value) ? `${type.name} ${name} = ${text};` : undefined;
}

function* argumentLines(scene: Scene, pointers: readonly Pointer[]): Generator<string> {
  for (const [index, argument] of scene.launch.args.entries()) {
    const { offset, size } = scene.parameters[index] as Parameter;
    const name = `arg${index}`;
    const own = pointersIn(pointers, offset, offset + size).filter(
      ({ at }) => at >= offset && at + POINTER_BYTES <= offset + size,
    );
    const note = argument.type ? `  ${comment(argument.type)}` : '';
    if (own[0] && size === POINTER_BYTES) {
      yield `char* ${name} = ${addressText(scene, own[0])};${note}`;
      continue;
    }
    const bytes = scene.arguments.subarray(offset, offset + size);
    const list = bytes.subarray(0, bytes.findLastIndex(Boolean) + 1).join(', ');
    yield (
      (numberDeclaration(name, argument, size) ?? `uint8_t ${name}[${Math.max(1, size)}] = {${list}};`) + note
    );
    for (const pointer of own)
      yield `setPointer(${name} + ${pointer.at - offset}, ${addressText(scene, pointer)});`;
  }
}

function* memoryLines({ start, end, memory, name, symbol }: Block): Generator<string> {
  const skew = start % PAGE_BYTES;
  const allocator = Object.hasOwn(ALLOCATORS, memory) ? ALLOCATORS[memory] : 'hipMalloc';
  const call =
    symbol === undefined
      ? `${allocator}(&address, ${Math.max(1, skew + end - start)})`
      : `hipModuleGetGlobal(&address, &size, module, ${literal(symbol)})`;
  yield `CHECK(${call});  ${comment(name)}`;
  yield `memory.push_back((char*)address${symbol === undefined && skew > 0 ? ` + ${skew}` : ''});`;
}

function launchCall({ launch }: Scene): string {
  const { threads, grid, block, sharedBytes, isCooperative } = launch;
  const rest = `${block.join(', ')}, ${sharedBytes}, nullptr, arguments`;
  if (isCooperative) return `hipModuleLaunchCooperativeKernel(kernel, ${grid.join(', ')}, ${rest})`;
  return threads
    ? `hipExtModuleLaunchKernel(kernel, ${threadsOf(launch).join(', ')}, ${rest}, nullptr)`
    : `hipModuleLaunchKernel(kernel, ${grid.join(', ')}, ${rest}, nullptr)`;
}

export function whyMemoryMayLack({ unseen, untracked }: Launch): string | undefined {
  return unseen ?? (untracked && `it was recorded without probes: ${untracked}`);
}

export function programOf(scene: Scene, pointers: Pointers, needsCode: boolean): string {
  const { launch, kernel, code, blocks } = scene;
  const { symbol, start } = code.anchor;
  const doubt = whyMemoryMayLack(launch);
  const fileOf = (index: number, moment: Moment): string => literal(dataFileOf(index, moment));
  const body = [
    'if (chdir(dirname(argv[0])) != 0) return 2;',
    'hipModule_t module;',
    'hipFunction_t kernel;',
    `CHECK(hipModuleLoad(&module, "${CODE_FILE}"));`,
    `CHECK(hipModuleGetFunction(&kernel, module, ${literal(kernel.mangledName)}));`,
    '',
    'void* address = nullptr;',
    ...(needsCode ? ['size_t size = 0;'] : []),
    ...blocks.flatMap((block) => [...memoryLines(block)]),
    ...(needsCode
      ? [
          `CHECK(hipModuleGetGlobal(&address, &size, module, ${literal(symbol)}));`,
          `memory.push_back((char*)address - ${start});  // the code object`,
        ]
      : []),
    ...blocks.map((_, index) => `restore(memory[${index}], ${fileOf(index, 'before')});`),
    '',
    ...argumentLines(scene, pointers.arguments),
    `void* arguments[] = {${launch.args.map((_, index) => `&arg${index}`).join(', ') || 'nullptr'}};`,
    `CHECK(${launchCall(scene)});`,
    'CHECK(hipDeviceSynchronize());',
    '',
    'bool isSame = true;',
    ...blocks.map(
      ({ name }, index) =>
        `isSame &= matches(memory[${index}], ${fileOf(index, 'after')}, ${literal(name)});`,
    ),
    'puts(isSame ? "The outputs are those that were recorded." : "The outputs differ from those that were recorded.");',
    ...(doubt
      ? [
          'puts("The recording may lack some of the memory that this kernel touches; the comment at the top of repro.cpp says why.");',
        ]
      : []),
    'return isSame ? 0 : 1;',
  ];
  return [
    comment(
      `Runs ${titleOf(launch)} on its recorded inputs, on a ${code.target ?? 'GPU like the recorded one'}.`,
    ),
    '// It ends with 0 if the outputs are the recorded ones, with 1 if not, and with 2 if it cannot run the kernel.',
    ...(doubt ? [comment(`Some of the memory that it touches may be lacking, since ${doubt}.`)] : []),
    '#include <hip/hip_runtime.h>',
    ...(launch.threads ? ['#include <hip/hip_ext.h>'] : []),
    HELPERS,
    'int main(int, char** argv) {',
    ...body.map((line) => line && `  ${line}`),
    '}\n',
  ].join('\n');
}
