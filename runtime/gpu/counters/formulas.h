// What a set of counters means on one architecture: the events to count, and how to get values from them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu/counters/samples.h"

namespace hipx::gpu::counters {

struct Event {
  std::string block;
  uint32_t number;
  // If set, this event adds up that one over time, and the hardware wants it in the next counter after that
  // one.
  std::optional<uint32_t> accumulated;
};

// As in hipx_counter_value.
struct Value {
  double value;
  double sum;
};

class Formulas {
 public:
  // Nothing, with the reason in hipx_error, if the architecture lacks one.
  static std::optional<Formulas> compile(const std::vector<std::string>& names,
                                         const std::string& architecture);

  // False, with the reason, unless some architecture could count them.
  static bool arePossible(const std::vector<std::string>& names);

  // Fills in the GPU's properties, such as simd_count. False, with the reason, if it lacks one.
  bool bindTo(uint32_t topologyNode);

  const std::vector<Event>& events() const { return events_; }

  // `samples` are in the order of events(), and the values in that of the names. None, with the reason in
  // hipx_error, if a formula selects a part that the GPU lacks.
  std::vector<Value> evaluate(const std::vector<Samples>& samples) const;

 private:
  struct Step {
    enum class Kind { Number, Property, Event, Reduction, Selection, Operator } kind;
    std::string word;
    double number = 0;
    size_t event = 0;
    std::optional<Dimension> dimension{};
    std::vector<uint32_t> indices{};
  };

  struct Program {
    std::string name;
    std::vector<Step> steps;
  };

  bool addProgram(const std::string& name, const std::string& formula);
  Step stepFor(const std::string& word);
  size_t addEvent(const std::string& word);

  std::vector<Event> events_;
  std::vector<Program> programs_;
};

}  // namespace hipx::gpu::counters
