#include "gpu/kernels/kernel_names.h"

#include <algorithm>
#include <string>

namespace hipx::gpu {
namespace {

using std::string_view;

// The last `wanted` that no brackets enclose. An angle bracket within other brackets may be an operator.
size_t findLastOutside(string_view text, char wanted) {
  int round = 0;
  int angle = 0;
  for (size_t at = text.size(); at-- > 0;) {
    const char character = text[at];
    round += (character == ')' || character == '}') - (character == '(' || character == '{');
    if (round == 0) angle += (character == '>') - (character == '<');
    if (character == wanted && round == 0 && angle == 0) return at;
  }
  return string_view::npos;
}

std::string scopedWithoutSpaces(string_view name) {
  std::string packed = "::" + std::string(name);
  packed.erase(std::remove(packed.begin(), packed.end(), ' '), packed.end());
  return packed;
}

}  // namespace

NameParts splitName(string_view name) {
  const string_view whole = name.substr(0, name.rfind(')') + 1);  // without " [clone ...]"
  const size_t open = findLastOutside(whole, '(');
  if (open == string_view::npos) return {name, name, name, {}};
  const size_t start = findLastOutside(whole.substr(0, open), ' ') + 1;
  const string_view instance = whole.substr(start, open - start);
  const bool isTemplate = !instance.empty() && instance.back() == '>';
  return {instance.substr(0, isTemplate ? findLastOutside(instance, '<') : instance.size()), instance,
          whole.substr(start), whole.substr(open + 1, whole.size() - open - 2)};
}

std::vector<string_view> typeNames(string_view parameters) {
  std::vector<string_view> names;
  while (!parameters.empty()) {
    const size_t comma = findLastOutside(parameters, ',');
    const size_t start = comma == string_view::npos ? 0 : std::min(comma + 2, parameters.size());
    if (start < parameters.size()) names.insert(names.begin(), parameters.substr(start));
    parameters = parameters.substr(0, comma == string_view::npos ? 0 : comma);
  }
  return names;
}

bool isNamed(string_view mangled, string_view demangled, string_view wanted) {
  if (wanted == mangled || wanted == std::string(mangled) + ".kd") return true;
  const std::string ending = scopedWithoutSpaces(wanted);
  const NameParts parts = splitName(demangled);
  const auto endsSo = [&](string_view part) {
    const std::string whole = scopedWithoutSpaces(part);
    return whole.size() >= ending.size() &&
           whole.compare(whole.size() - ending.size(), ending.size(), ending) == 0;
  };
  return endsSo(demangled) || endsSo(parts.plain) || endsSo(parts.instance) || endsSo(parts.call);
}

}  // namespace hipx::gpu
