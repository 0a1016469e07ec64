#include "gpu/kernels/kernel_names.h"

#include <algorithm>
#include <string>

#include "common/text.h"

namespace hipx::gpu {
namespace {

using std::string_view;

// Whether the angle bracket at `at` is part of a name such as "operator<<(".
bool isInOperatorName(string_view text, size_t at) {
  constexpr string_view kKeyword = "operator";
  const size_t start = text.find_last_not_of("<>=-", at) + 1;
  const size_t end = text.find_first_not_of("<>=-", at);
  return start >= kKeyword.size() && text.substr(start - kKeyword.size(), kKeyword.size()) == kKeyword &&
         end != string_view::npos && (text[end] == '(' || text[end] == ' ') &&
         (start == kKeyword.size() ||
          string_view(":<& ").find(text[start - kKeyword.size() - 1]) != string_view::npos);
}

// The last `wanted` that no brackets enclose. An angle bracket within other brackets may be an operator.
size_t findLastOutside(string_view text, char wanted) {
  int round = 0;
  int angle = 0;
  for (size_t at = text.size(); at-- > 0;) {
    const char character = text[at];
    round += (character == ')' || character == '}') - (character == '(' || character == '{');
    const int step = (character == '>') - (character == '<');
    if (round == 0 && step != 0 && !isInOperatorName(text, at)) angle += step;
    if (character == wanted && round == 0 && angle == 0) return at;
  }
  return string_view::npos;
}

std::string withoutAbiTags(string_view name) {
  std::string kept;
  for (size_t tag = 0; (tag = name.find("[abi:")) != string_view::npos;) {
    kept += name.substr(0, tag);
    name.remove_prefix(std::min(name.find(']', tag), name.size() - 1) + 1);
  }
  return kept.append(name);
}

std::string scopedWithoutSpaces(string_view name) {
  std::string packed = "::" + withoutAbiTags(name);
  packed.erase(std::remove(packed.begin(), packed.end(), ' '), packed.end());
  return packed;
}

}  // namespace

NameParts splitName(string_view demangled) {
  const std::string name = withoutAbiTags(demangled);
  // The parameters may be followed by a constraint, or by a remark in square brackets.
  const string_view whole =
      string_view(name).substr(0, std::min(name.rfind(')'), name.rfind(") requires ")) + 1);
  const size_t open = findLastOutside(whole, '(');
  const bool isOnlyName = open == string_view::npos || name.compare(whole.size(), 2, "::") == 0;
  if (isOnlyName) return {name, name, name, {}};
  const size_t start = findLastOutside(whole.substr(0, open), ' ') + 1;
  const std::string instance(whole.substr(start, open - start));
  const bool isTemplate = !instance.empty() && instance.back() == '>';
  return {instance.substr(0, isTemplate ? findLastOutside(instance, '<') : instance.size()), instance,
          std::string(whole.substr(start)), std::string(whole.substr(open + 1, whole.size() - open - 2))};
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
  const auto endsSo = [&](string_view part) { return endsWith(scopedWithoutSpaces(part), ending); };
  return endsSo(demangled) || endsSo(parts.plain) || endsSo(parts.instance) || endsSo(parts.call);
}

}  // namespace hipx::gpu
