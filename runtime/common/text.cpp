#include "common/text.h"

#include <charconv>
#include <cmath>

namespace hipx {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.emplace_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

std::string trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(' ') - first + 1));
}

double numberIn(std::string_view text) {
  double number = NAN;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace hipx
