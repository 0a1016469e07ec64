#include "chipstar/spirv.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "gpu/elf/image.h"

namespace hipx::chipstar {
namespace {

using gpu::KernelArgument;
using gpu::KernelDescription;
using Id = uint32_t;

// The numbers of the SPIR-V specification.
constexpr uint32_t kMagic = 0x07230203;
constexpr size_t kHeaderWords = 5;
enum Opcode : uint16_t {
  kEntryPoint = 15,
  kTypeBool = 20,
  kTypeInt = 21,
  kTypeFloat = 22,
  kTypeVector = 23,
  kTypeImage = 25,
  kTypeSampler = 26,
  kTypeArray = 28,
  kTypeStruct = 30,
  kTypePointer = 32,
  kTypeForwardPointer = 39,
  kConstant = 43,
  kConstantComposite = 44,
  kFunction = 54,
  kFunctionParameter = 55,
  kVariable = 59,
  kDecorate = 71,
  kGroupDecorate = 74,
};
enum Decoration : uint8_t { kPacked = 10, kParameterAttribute = 38, kLinkage = 41 };
constexpr uint32_t kByValue = 2;
constexpr uint32_t kWorkgroupStorage = 4;

// What chipStar's compiler adds: kernels of its own, and variables that say how it has changed the program's.
constexpr std::string_view kOwnPrefix = "__chip_";
constexpr const char* kSpilledArguments = "__chip_spilled_args_";
constexpr const char* kGlobalsAsArguments = "__chip_gvararg_";

constexpr uint64_t kPointerBytes = 8;
constexpr uint64_t kTooLarge = kMaxArgumentBytes + 1;

uint64_t roundedUp(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }

uint64_t powerOfTwoFrom(uint64_t value) {
  uint64_t power = 1;
  while (power < value) power *= 2;
  return power;
}

struct Instruction {
  std::string_view bytes;

  size_t length() const { return bytes.size() / sizeof(uint32_t); }
  // 0 past its end, which is no id.
  uint32_t operator[](size_t word) const {
    return gpu::elf::readAt<uint32_t>(bytes, word * sizeof(uint32_t));
  }
  uint16_t opcode() const { return (*this)[0] & 0xffff; }

  std::string_view textAt(size_t word) const {
    const std::string_view rest = bytes.substr(std::min(word, length()) * sizeof(uint32_t));
    return rest.substr(0, rest.find('\0'));
  }
};

// SPIR-V stores no offsets for kernels, so types are laid out as in C. One that is unknown is too large.
struct Type {
  uint64_t size = kTooLarge;
  uint64_t alignment = 1;
  uint16_t opcode = 0;
  uint32_t storage = 0;  // of a pointer
  Id pointee = 0;
};

template <class Map>
typename Map::mapped_type valueIn(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : typename Map::mapped_type{};
}

// Whatever an instruction refers to comes before it, so one pass in order is enough.
class Module {
 public:
  void take(const Instruction& instruction);
  std::vector<KernelDescription> kernels() const;

 private:
  void define(const Instruction& instruction, Type type);
  Type structOf(const Instruction& instruction) const;
  void decorate(const Instruction& instruction);
  std::vector<uint32_t> elementsOf(const std::string& variable) const;
  size_t hiddenGlobalsOf(const std::string& kernel) const;
  std::optional<KernelDescription> describe(Id function, const std::string& name) const;

  std::map<Id, std::string> entryPoints_;
  std::map<Id, std::vector<Instruction>> parameters_;  // by entry point
  Id function_ = 0;
  std::map<Id, Type> types_;
  std::map<Id, uint32_t> constants_;
  std::map<Id, Instruction> composites_;
  std::map<Id, Id> initializers_;
  std::map<std::string, Id> annotations_;
  std::set<Id> packed_;
  std::set<Id> byValue_;
};

void Module::define(const Instruction& instruction, Type type) {
  type.size = std::min(type.size, kTooLarge);
  type.alignment = std::clamp<uint64_t>(type.alignment, 1, kTooLarge);
  type.opcode = instruction.opcode();
  types_[instruction[1]] = type;
}

Type Module::structOf(const Instruction& instruction) const {
  const bool isPacked = packed_.count(instruction[1]) != 0;
  Type whole{0};
  for (size_t word = 2; word < instruction.length(); word++) {
    const Type member = valueIn(types_, instruction[word]);
    const uint64_t alignment = isPacked ? 1 : member.alignment;
    whole.size = roundedUp(whole.size, alignment) + member.size;
    whole.alignment = std::max(whole.alignment, alignment);
  }
  whole.size = roundedUp(whole.size, whole.alignment);
  return whole;
}

void Module::decorate(const Instruction& instruction) {
  const Id target = instruction[1];
  if (instruction[2] == kPacked) packed_.insert(target);
  if (instruction[2] == kParameterAttribute && instruction[3] == kByValue) byValue_.insert(target);
  if (instruction[2] == kLinkage && instruction.textAt(3).rfind(kOwnPrefix, 0) == 0)
    annotations_.emplace(instruction.textAt(3), target);
}

void Module::take(const Instruction& instruction) {
  switch (instruction.opcode()) {
    case kEntryPoint: entryPoints_.emplace(instruction[2], instruction.textAt(3)); break;
    case kDecorate: decorate(instruction); break;
    case kGroupDecorate:
      for (std::set<Id>* decorated : {&packed_, &byValue_}) {
        for (size_t word = 2; word < instruction.length() && decorated->count(instruction[1]) != 0; word++)
          decorated->insert(instruction[word]);
      }
      break;
    case kTypeBool: define(instruction, {1, 1}); break;
    case kTypeInt:
    case kTypeFloat: define(instruction, {instruction[2] / 8, instruction[2] / 8}); break;
    case kTypeVector: {
      const uint64_t size = valueIn(types_, instruction[2]).size * powerOfTwoFrom(instruction[3]);
      define(instruction, {size, size});
      break;
    }
    case kTypeArray: {
      const Type element = valueIn(types_, instruction[2]);
      const uint64_t count = constants_.count(instruction[3]) != 0 ? constants_[instruction[3]] : kTooLarge;
      define(instruction, {element.size * count, element.alignment});
      break;
    }
    case kTypeStruct: define(instruction, structOf(instruction)); break;
    case kTypeImage:
    case kTypeSampler:
    case kTypeForwardPointer: define(instruction, {kPointerBytes, kPointerBytes}); break;
    case kTypePointer:
      define(instruction, {kPointerBytes, kPointerBytes, 0, instruction[2], instruction[3]});
      break;
    case kConstant: constants_[instruction[2]] = instruction[3]; break;
    case kConstantComposite: composites_[instruction[2]] = instruction; break;
    case kVariable: initializers_[instruction[2]] = instruction[4]; break;
    case kFunction: function_ = instruction[2]; break;
    case kFunctionParameter:
      if (entryPoints_.count(function_) != 0) parameters_[function_].push_back(instruction);
      break;
    default: break;
  }
}

// Of the constant array with that name, if there is one.
std::vector<uint32_t> Module::elementsOf(const std::string& variable) const {
  const Instruction array = valueIn(composites_, valueIn(initializers_, valueIn(annotations_, variable)));
  std::vector<uint32_t> elements;
  for (size_t word = 3; word < array.length(); word++) elements.push_back(valueIn(constants_, array[word]));
  return elements;
}

// The addresses of global variables may follow the arguments. The annotation has their names, between zeros.
size_t Module::hiddenGlobalsOf(const std::string& kernel) const {
  size_t count = 0;
  uint32_t previous = 0;
  for (const uint32_t character : elementsOf(kGlobalsAsArguments + kernel)) {
    if (previous == 0 && character != 0) count++;
    previous = character;
  }
  return count;
}

std::optional<KernelDescription> Module::describe(Id function, const std::string& name) const {
  // A large struct has become a pointer, but a launch still passes it by value.
  std::map<size_t, uint64_t> spilledSizes;
  for (const uint32_t word : elementsOf(kSpilledArguments + name)) spilledSizes[word & 0xffff] = word >> 16;

  KernelDescription kernel;
  kernel.mangledName = name;
  kernel.hasMetadata = true;
  const std::vector<Instruction> parameters = valueIn(parameters_, function);
  const size_t count = parameters.size() - std::min(hiddenGlobalsOf(name), parameters.size());
  for (size_t index = 0; index < count; index++) {
    const Type type = valueIn(types_, parameters[index][1]);
    // A texture object has become an image and a sampler, and dynamic shared memory a further pointer.
    if (type.opcode == kTypeSampler || type.storage == kWorkgroupStorage) continue;
    uint64_t size = type.size;
    const bool isSpilled = spilledSizes.count(index) != 0;
    const bool isCopied = byValue_.count(parameters[index][2]) != 0;
    if (isCopied) size = valueIn(types_, type.pointee).size;
    if (isSpilled) size = spilledSizes[index];
    const uint64_t offset = roundedUp(kernel.kernargSize, powerOfTwoFrom(size));
    if (offset + size > kMaxArgumentBytes) return {};

    KernelArgument& argument = kernel.arguments.emplace_back();
    argument.offset = offset;
    argument.size = size;
    argument.kind = type.opcode == kTypePointer && !isCopied && !isSpilled ? "global_buffer" : "by_value";
    kernel.kernargSize = offset + size;
  }
  return kernel;
}

std::vector<KernelDescription> Module::kernels() const {
  std::vector<KernelDescription> kernels;
  for (const auto& [function, name] : entryPoints_) {
    if (name.rfind(kOwnPrefix, 0) == 0) continue;
    if (auto kernel = describe(function, name)) kernels.push_back(std::move(*kernel));
  }
  return kernels;
}

}  // namespace

std::vector<KernelDescription> kernelsIn(std::string_view bytes) {
  const Instruction whole{bytes};
  if (whole[0] != kMagic) return {};
  Module module;
  for (size_t at = kHeaderWords, length = 0; at < whole.length(); at += length) {
    length = whole[at] >> 16;
    if (length == 0 || length > whole.length() - at) return {};
    module.take({bytes.substr(at * sizeof(uint32_t), length * sizeof(uint32_t))});
  }
  return module.kernels();
}

}  // namespace hipx::chipstar
