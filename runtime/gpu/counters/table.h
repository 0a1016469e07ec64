// The counters that this build knows, from share/hipx/counters.tsv. sdk/ts/api/counter-table.ts gives its
// format.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace hipx::gpu::counters {

class Table {
 public:
  Table();

  // Null, with the reason in hipx_error, if there is none. An empty `architecture` means any.
  const std::string* formulaOf(const std::string& name, const std::string& architecture) const;

  // Those that define all of these names.
  std::vector<std::string> architecturesWith(const std::vector<std::string>& names) const;

 private:
  using Formulas = std::map<std::string, std::string>;

  std::string path_;
  std::map<std::string, Formulas> byArchitecture_;
};

}  // namespace hipx::gpu::counters
