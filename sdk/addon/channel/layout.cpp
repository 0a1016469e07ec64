#include "layout.h"

#include "host.h"

namespace hipx::addon {

using namespace bridge;

Napi::Object describeLayout(Napi::Env env) {
  const auto group = [&](std::initializer_list<std::pair<const char*, double>> entries) {
    Napi::Object object = Napi::Object::New(env);
    for (const auto& [name, value] : entries) object.Set(name, value);
    return object;
  };
#define AT(Struct, field) {#field, offsetof(Struct, field)}
#define IN_SLOT(part, field) {#field, offsetof(Slot, part.field)}
#define NUMBER(Enum, name) {#name, static_cast<uint32_t>(Enum::name)}
  Napi::Object layout = Napi::Object::New(env);
  layout["channel"] = group({AT(Channel, slots),
                             AT(Channel, ringsUsed),
                             AT(Channel, report),
                             AT(Channel, dataAreas),
                             AT(Channel, hooksReturned),
                             AT(Channel, reportLength),
                             AT(Channel, dropped),
                             AT(Channel, functionSets),
                             AT(Channel, settings),
                             {"settingsBytes", sizeof Channel::settings},
                             AT(Channel, wantsDetach),
                             {"functionSetCount", kMaxFunctionSets}});
  layout["lifeline"] = group({AT(Lifeline, programPid), AT(Lifeline, hasToolFailed)});
  layout["slot"] = group({{"size", sizeof(Slot)},
                          AT(Slot, pid),
                          AT(Slot, tid),
                          AT(Slot, connection),
                          AT(Slot, build),
                          AT(Slot, enclosedAddress),
                          AT(Slot, enclosedSize),
                          {"payloadBytes", kPayloadBytes},
                          IN_SLOT(message, subscription),
                          IN_SLOT(message, callId),
                          IN_SLOT(message, function),
                          IN_SLOT(message, flags),
                          IN_SLOT(message, depth),
                          IN_SLOT(message, payload),
                          IN_SLOT(command, action),
                          IN_SLOT(command, failed),
                          IN_SLOT(command, address),
                          IN_SLOT(command, length),
                          IN_SLOT(command, area),
                          {"areaCount", kDataAreaCount},
                          {"dataBytes", kDataBytes}});
  layout["observed"] = group({{"headerBytes", sizeof(ObservedCall)},
                              AT(ObservedCall, size),
                              AT(ObservedCall, subscription),
                              AT(ObservedCall, callId),
                              AT(ObservedCall, pid),
                              AT(ObservedCall, tid),
                              AT(ObservedCall, function),
                              AT(ObservedCall, flags)});
  layout["flags"] =
      group({{"wasSkipped", kWasSkipped}, {"keepChanges", kKeepChanges}, {"setResult", kSetResult}});
  layout["outcomes"] = group({{"sliceOver", kSliceOver},
                              {"idle", kIdle},
                              {"ringFilling", kRingFilling},
                              {"replied", kReplied},
                              {"threadDied", kThreadDied}});
  layout["kinds"] = group({NUMBER(Kind, Enter), NUMBER(Kind, Exit), NUMBER(Kind, Observe),
                           NUMBER(Kind, ObserveLossy), NUMBER(Kind, Listen)});
  layout["actions"] = group({NUMBER(Action, Read), NUMBER(Action, Write), NUMBER(Action, ReadText),
                             NUMBER(Action, Allocate), NUMBER(Action, AllocateForCall),
                             NUMBER(Action, Release), NUMBER(Action, Call), NUMBER(Action, CallNative)});
  return layout;
}

}  // namespace hipx::addon
