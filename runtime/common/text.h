#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hipx {

inline bool startsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

inline bool endsWith(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

// Always one part more than there are separators.
std::vector<std::string> split(std::string_view text, char separator);

// Without the spaces at its ends.
std::string trimmed(std::string_view text);

// Whatever the program's locale is. NaN if the text starts with none.
double numberIn(std::string_view text);

}  // namespace hipx
