#include "gpu/counters/formulas.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/immortal.h"
#include "common/messages.h"
#include "common/text.h"
#include "gpu/counters/table.h"
#include "gpu/devices/driver_nodes.h"

namespace hipx::gpu::counters {
namespace {

double reduce(const std::string& how, const Samples& samples) {
  if (samples.empty()) return NAN;
  if (how == "min") return *std::min_element(samples.begin(), samples.end());
  if (how == "max") return *std::max_element(samples.begin(), samples.end());
  const double sum = std::accumulate(samples.begin(), samples.end(), 0.0);
  return how == "avr" ? sum / static_cast<double>(samples.size()) : sum;
}

// Sample by sample. A single number goes with each; counts from blocks of unlike shapes go with nothing.
Samples combine(char operation, const Samples& left, const Samples& right) {
  if (left.size() != right.size() && left.size() != 1 && right.size() != 1) return {NAN};
  Samples result(left.size() == 1 ? right.size() : left.size());
  for (size_t i = 0; i < result.size(); i++) {
    const double a = left[i % left.size()];
    const double b = right[i % right.size()];
    switch (operation) {
      case '+': result[i] = a + b; break;
      case '-': result[i] = a - b; break;
      case '*': result[i] = a * b; break;
      default: result[i] = a / b;
    }
  }
  return result;
}

}  // namespace

Formulas::Step Formulas::stepFor(const std::string& word) {
  if (const size_t colon = word.find(':'); colon != std::string::npos) {
    const Event event{word.substr(0, colon), static_cast<uint32_t>(strtoul(&word[colon + 1], nullptr, 10))};
    const auto isSame = [&](const Event& other) {
      return other.block == event.block && other.number == event.number;
    };
    const size_t position = std::find_if(events_.begin(), events_.end(), isSame) - events_.begin();
    if (position == events_.size()) events_.push_back(event);
    return {Step::Kind::Event, word, 0, position};
  }
  if (word[0] == '$') return {Step::Kind::Property, word.substr(1)};
  if (isdigit(word[0]) != 0) return {Step::Kind::Number, word, numberIn(word)};
  return {word.size() == 1 ? Step::Kind::Operator : Step::Kind::Reduction, word};
}

bool Formulas::addProgram(const std::string& name, const std::string& formula) {
  if (formula[0] == '!') return fail("%s cannot be counted: %s", name.c_str(), &formula[1]) == 0;
  int depth = 0;
  auto& program = programs_.emplace_back();
  for (const std::string& word : split(formula, ' ')) {
    const Step::Kind kind = program.emplace_back(stepFor(word)).kind;
    if (kind != Step::Kind::Reduction) depth += kind == Step::Kind::Operator ? -1 : 1;
    if (depth < 1) break;
  }
  return depth == 1 || fail("the formula of %s is damaged; run `hipx build`", name.c_str()) == 0;
}

std::optional<Formulas> Formulas::compile(const std::vector<std::string>& names,
                                          const std::string& architecture) {
  const Table& table = immortal<Table>();
  Formulas formulas;
  for (const std::string& name : names) {
    const std::string* formula = table.formulaOf(name, architecture);
    if (formula == nullptr || !formulas.addProgram(name, *formula)) return {};
  }
  for (const Event& event : formulas.events_) {
    const auto isInBlock = [&](const Event& other) { return other.block == event.block; };
    if (!table.isWithinLimit(event.block,
                             std::count_if(formulas.events_.begin(), formulas.events_.end(), isInBlock)))
      return {};
  }
  return formulas;
}

bool Formulas::arePossible(const std::vector<std::string>& names) {
  const Table& table = immortal<Table>();
  if (!std::all_of(names.begin(), names.end(),
                   [&](const std::string& name) { return table.formulaOf(name, ""); })) {
    return false;
  }
  fail("no one GPU has all of these counters");
  const std::vector<std::string> candidates = table.architecturesWith(names);
  return std::any_of(candidates.begin(), candidates.end(),
                     [&](const std::string& each) { return compile(names, each); });
}

bool Formulas::bindTo(uint32_t topologyNode) {
  for (auto& program : programs_) {
    for (Step& step : program) {
      if (step.kind != Step::Kind::Property) continue;
      const auto value = propertyOf(topologyNode, step.word);
      if (!value) return fail("the driver does not give this GPU's %s", step.word.c_str()) == 0;
      step.number = *value;
    }
  }
  return true;
}

std::vector<double> Formulas::evaluate(const std::vector<Samples>& samples) const {
  std::vector<double> values;
  for (const auto& program : programs_) {
    std::vector<Samples> stack;
    for (const Step& step : program) {
      switch (step.kind) {
        case Step::Kind::Number:
        case Step::Kind::Property: stack.push_back({step.number}); break;
        case Step::Kind::Event: stack.push_back(samples[step.event]); break;
        case Step::Kind::Reduction: stack.back() = {reduce(step.word, stack.back())}; break;
        case Step::Kind::Operator:
          stack.end()[-2] = combine(step.word[0], stack.end()[-2], stack.back());
          stack.pop_back();
      }
    }
    values.push_back(reduce("sum", stack.back()));
  }
  return values;
}

}  // namespace hipx::gpu::counters
