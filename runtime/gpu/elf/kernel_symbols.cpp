#include "gpu/elf/kernel_symbols.h"

#include <algorithm>
#include <charconv>

#include "attach/loaded_object.h"
#include "common/demangle.h"
#include "common/text.h"

namespace hipx::gpu {
namespace {

using std::string_view;

// Each is followed by a hash or a number. Other dots are part of the name, as in XLA's "fusion.12".
constexpr string_view kSuffixes[] = {".static.", ".intern.",   ".anon.",    ".llvm.",
                                     ".__uniq.", "__static__", "__intern__"};

string_view withoutSuffixes(string_view symbol) {
  size_t end = symbol.size();
  while (true) {
    const string_view stem = symbol.substr(0, symbol.substr(0, end).find_last_not_of("0123456789abcdef") + 1);
    const auto* suffix = std::find_if(std::begin(kSuffixes), std::end(kSuffixes), [&](string_view each) {
      return stem.size() > each.size() && endsWith(stem, each);
    });
    if (suffix == std::end(kSuffixes) || stem.size() == end) return symbol.substr(0, end);
    end = stem.size() - suffix->size();
  }
}

// libstdc++ refuses a symbol of over 1,024 bytes, and manglings that are newer than itself. comgr, which HIP
// loads, has the demangler of ROCm's own compiler. Empty if comgr is not loaded, or refuses too.
std::string demangleWithComgr(string_view symbol) {
  const auto comgr = attach::LoadedObject::first([](const attach::LoadedObject& object) {
    return object.find("amd_comgr_demangle_symbol_name") != nullptr;
  });
  if (!comgr) return "";
  // Not every installation has comgr's header. Its handles are 64-bit numbers, and 0 is success.
  const auto succeeds = [&](const char* function, auto... arguments) {
    return reinterpret_cast<int (*)(decltype(arguments)...)>(comgr.find(function))(arguments...) == 0;
  };
  constexpr int kDataKindBytes = 9;
  uint64_t mangled = 0;
  uint64_t demangled = 0;
  size_t size = 0;
  std::string text;
  if (succeeds("amd_comgr_create_data", kDataKindBytes, &mangled) &&
      succeeds("amd_comgr_set_data", mangled, symbol.size(), symbol.data()) &&
      succeeds("amd_comgr_demangle_symbol_name", mangled, &demangled) &&
      succeeds("amd_comgr_get_data", demangled, &size, static_cast<char*>(nullptr))) {
    text.resize(size);
    succeeds("amd_comgr_get_data", demangled, &size, text.data());
  }
  for (const uint64_t data : {mangled, demangled}) {
    if (data != 0) succeeds("amd_comgr_release_data", data);
  }
  return text != symbol ? text : "";
}

// "ns::scale" from "_ZN2ns5scaleIfEEvPT_i": the names that it starts with, each of which follows its length.
std::string leadingNames(string_view symbol) {
  const bool isNested = symbol.substr(2, 1) == "N";
  string_view rest = symbol.substr(isNested ? 3 : 2);
  std::string names;
  while (!rest.empty() && (isNested || names.empty())) {
    const bool isAbiTag = rest[0] == 'B';
    if (isAbiTag || rest[0] == 'L') rest.remove_prefix(1);
    size_t length = 0;
    rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr - rest.data());
    if (length == 0 || length > rest.size()) break;
    const string_view name =
        rest.rfind("_GLOBAL__N", 0) == 0 ? "(anonymous namespace)" : rest.substr(0, length);
    if (!isAbiTag) names.append(names.empty() ? "" : "::").append(name);
    rest.remove_prefix(length);
  }
  return names.empty() ? std::string(symbol) : names;
}

}  // namespace

std::string demangleKernel(string_view symbol) {
  const string_view bare = withoutSuffixes(symbol);
  if (bare.rfind("_Z", 0) != 0) return std::string(bare);
  // In C++, whatever follows a dot is a suffix. Rust has dots within names.
  for (const string_view candidate : {bare.substr(0, bare.find('.')), bare}) {
    std::string name = demangle(std::string(candidate));
    if (name == candidate) name = demangleWithComgr(candidate);
    if (!name.empty()) return name;
  }
  return leadingNames(bare);
}

}  // namespace hipx::gpu
