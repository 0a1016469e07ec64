#include "gpu/counters/formulas.h"

#include <algorithm>

#include "common/immortal.h"
#include "common/messages.h"
#include "common/text.h"
#include "gpu/counters/table.h"
#include "gpu/devices/driver_nodes.h"

namespace hipx::gpu::counters {
namespace {

uint32_t integerIn(const std::string& text) { return strtoul(text.c_str(), nullptr, 10); }

}  // namespace

size_t Formulas::addEvent(const std::string& word) {
  const std::vector<std::string> parts = split(word, ':');
  Event event{parts[0], integerIn(parts.back()), {}};
  if (parts.size() > 2) event.accumulated = integerIn(parts[1]);
  const auto known = std::find_if(events_.begin(), events_.end(), [&](const Event& other) {
    return other.block == event.block && other.number == event.number &&
           other.accumulated == event.accumulated;
  });
  if (known != events_.end()) return known - events_.begin();
  if (event.accumulated) events_.push_back({event.block, *event.accumulated, {}});
  events_.push_back(event);
  return events_.size() - 1;
}

Formulas::Step Formulas::stepFor(const std::string& word) {
  if (word.find(':') != std::string::npos) return {Step::Kind::Event, word, 0, addEvent(word)};
  if (word[0] == '$') return {Step::Kind::Property, word.substr(1)};
  if (isdigit(word[0]) != 0) return {Step::Kind::Number, word, numberIn(word)};
  if (word.size() == 1) return {Step::Kind::Operator, word};
  if (const std::vector<std::string> sides = split(word, '='); sides.size() == 2) {
    Step step{Step::Kind::Selection, word, 0, 0, dimensionNamed(sides[0])};
    for (const std::string& index : split(sides[1], ',')) step.indices.push_back(integerIn(index));
    return step;
  }
  const std::vector<std::string> parts = split(word, '/');
  return {Step::Kind::Reduction, parts[0], 0, 0, dimensionNamed(parts.back())};
}

bool Formulas::addProgram(const std::string& name, const std::string& formula) {
  if (formula[0] == '!') return fail("%s cannot be counted: %s", name.c_str(), &formula[1]) == 0;
  int depth = 0;
  Program& program = programs_.emplace_back(Program{name, {}});
  for (const std::string& word : split(formula, ' ')) {
    const Step& step = program.steps.emplace_back(stepFor(word));
    if (step.kind == Step::Kind::Selection && !step.dimension) depth = 0;
    if (step.kind != Step::Kind::Reduction && step.kind != Step::Kind::Selection)
      depth += step.kind == Step::Kind::Operator ? -1 : 1;
    if (depth < 1) break;
  }
  return depth == 1 || fail("the formula of %s is damaged; run `hipx build`", name.c_str()) == 0;
}

std::optional<Formulas> Formulas::compile(const std::vector<std::string>& names,
                                          const std::string& architecture) {
  const Table& table = immortal<Table>();
  Formulas formulas;
  // Accumulating events come first, so that the event before each can also serve where it is read by itself.
  for (const std::string& name : names) {
    const std::string* formula = table.formulaOf(name, architecture);
    if (formula == nullptr) return {};
    for (const std::string& word : split(*formula, ' ')) {
      if (std::count(word.begin(), word.end(), ':') == 2) formulas.addEvent(word);
    }
  }
  for (const std::string& name : names) {
    if (!formulas.addProgram(name, *table.formulaOf(name, architecture))) return {};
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
  for (Program& program : programs_) {
    for (Step& step : program.steps) {
      if (step.kind != Step::Kind::Property) continue;
      const auto value = propertyOf(topologyNode, step.word);
      if (!value) return fail("the driver does not give this GPU's %s", step.word.c_str()) == 0;
      step.number = *value;
    }
  }
  return true;
}

std::vector<Value> Formulas::evaluate(const std::vector<Samples>& samples) const {
  std::vector<Value> values;
  for (const Program& program : programs_) {
    std::vector<Samples> stack;
    for (const Step& step : program.steps) {
      switch (step.kind) {
        case Step::Kind::Number:
        case Step::Kind::Property: stack.push_back({Sample{step.number}}); break;
        case Step::Kind::Event: stack.push_back(samples[step.event]); break;
        case Step::Kind::Reduction: stack.back() = reduce(step.word, stack.back(), step.dimension); break;
        case Step::Kind::Selection:
          stack.back() = samplesAt(stack.back(), step.dimension.value_or(kXcc), step.indices);
          break;
        case Step::Kind::Operator:
          stack.end()[-2] = combine(step.word[0], stack.end()[-2], stack.back());
          stack.pop_back();
      }
      if (stack.back().empty()) {
        fail("%s cannot be counted: this GPU has no samples of %s", program.name.c_str(), step.word.c_str());
        return {};
      }
    }
    const double value = reduce("sum", stack.back())[0].value;
    const bool isEvent = program.steps.size() == 2 && program.steps[0].kind == Step::Kind::Event;
    values.push_back({value, isEvent ? reduce("sum", samples[program.steps[0].event])[0].value : value});
  }
  return values;
}

}  // namespace hipx::gpu::counters
