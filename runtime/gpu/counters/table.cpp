#include "gpu/counters/table.h"

#include <algorithm>
#include <numeric>

#include "attach/table_file.h"
#include "common/messages.h"
#include "common/read_file.h"
#include "common/text.h"

namespace hipx::gpu::counters {
namespace {

constexpr size_t kLongestName = 200;

size_t editDistance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); j++) {
      const size_t substituted = diagonal + (toupper(letter) == toupper(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substituted, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

template <class Map>
std::string suggestion(const std::string& word, const Map& candidates) {
  std::string best;
  size_t fewest = std::max<size_t>(2, word.size() / 3) + 1;
  for (const auto& [name, unused] : candidates) {
    const size_t edits = word.size() <= kLongestName ? editDistance(word, name) : fewest;
    if (edits < fewest) std::tie(best, fewest) = std::pair(name, edits);
  }
  return best.empty() ? "" : "; did you mean " + best + "?";
}

}  // namespace

Table::Table() : path_(std::string(attach::ownFolder()) + "/../share/hipx/counters.tsv") {
  for (const std::string& line : split(readFile(path_), '\n')) {
    const std::vector<std::string> fields = split(line, '\t');
    if (fields.size() != 4 || fields[0] == "#limit") continue;
    // The space adds the empty architecture, which has every name.
    for (const std::string& architecture : split(fields[1] + " ", ' '))
      byArchitecture_[architecture][fields[0]] = fields[2];
  }
}

const std::string* Table::formulaOf(const std::string& name, const std::string& architecture) const {
  const auto formulas = byArchitecture_.find(architecture);
  if (byArchitecture_.empty()) {
    fail("counters are unavailable: cannot read %s", path_.c_str());
  } else if (formulas == byArchitecture_.end()) {
    fail("no counters are defined for %s; a ROCm with rocprofiler-sdk may define some", architecture.c_str());
  } else if (const auto found = formulas->second.find(name); found != formulas->second.end()) {
    return &found->second;
  } else {
    fail("there is no counter %.200s%s%s%s", name.c_str(), architecture.empty() ? "" : " on ",
         architecture.c_str(), suggestion(name, formulas->second).c_str());
  }
  return nullptr;
}

std::vector<std::string> Table::architecturesWith(const std::vector<std::string>& names) const {
  std::vector<std::string> found;
  for (const auto& [architecture, formulas] : byArchitecture_) {
    const auto isDefined = [&formulas = formulas](const std::string& name) {
      return formulas.count(name) != 0;
    };
    if (!architecture.empty() && std::all_of(names.begin(), names.end(), isDefined))
      found.push_back(architecture);
  }
  return found;
}

}  // namespace hipx::gpu::counters
