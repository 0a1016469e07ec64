#include "common/text.h"

#include <clocale>
#include <cmath>
#include <cstdlib>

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
  // libstdc++ has from_chars for a double only from GCC 11. glibc's "C" locale is static, and need not be
  // freed.
  const std::string terminated(text);
  char* end = nullptr;
  const double number = strtod_l(terminated.c_str(), &end, newlocale(LC_ALL_MASK, "C", nullptr));
  return end == terminated.c_str() ? NAN : number;
}

}  // namespace hipx
