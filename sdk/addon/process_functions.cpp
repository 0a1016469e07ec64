#include "process_functions.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <system_error>

#include "launcher.h"
#include "program_end.h"

namespace hipx::addon {
namespace {

using Arguments = Napi::CallbackInfo;

int intOf(const Napi::Value& value) { return value.As<Napi::Number>().Int32Value(); }

uint64_t bitsOf(const Napi::Value& value) {
  bool isLossless = false;
  return value.As<Napi::BigInt>().Uint64Value(&isLossless);
}

// The buffer holds strings that each end with a 0, as /proc gives them.
std::vector<std::string> stringsOf(const Napi::Value& value) {
  const auto buffer = value.As<Napi::Buffer<char>>();
  std::vector<std::string> strings;
  for (size_t at = 0; at < buffer.Length(); at += strings.back().size() + 1)
    strings.emplace_back(buffer.Data() + at);
  return strings;
}

SpawnPlan planOf(const Napi::Object& request) {
  SpawnPlan plan;
  plan.arguments = stringsOf(request["command"]);
  plan.file = plan.arguments.at(0);
  plan.environment = stringsOf(request["environment"]);
  const auto descriptors = request.Get("descriptors").As<Napi::Array>();
  for (uint32_t i = 0; i < descriptors.Length(); i++) plan.descriptors.push_back(intOf(descriptors[i]));
  plan.ignoredSignals = bitsOf(request["ignoredSignals"]);
  plan.blockedSignals = bitsOf(request["blockedSignals"]);
  plan.openFileLimit = intOf(request["openFileLimit"]);
  return plan;
}

Napi::Value launchProgram(const Arguments& arguments) {
  const auto request = arguments[0].As<Napi::Object>();
  try {
    const WitnessPlan witness{request.Get("witness").As<Napi::String>(),
                              request.Get("temporaryFolder").As<Napi::String>()};
    return Napi::Number::New(arguments.Env(), launch(planOf(request), witness));
  } catch (const std::system_error& error) {
    return Napi::Number::New(arguments.Env(), -error.code().value());
  } catch (const std::runtime_error& error) {
    throw Napi::Error::New(arguments.Env(), error.what());
  }
}

void listenForEnd(const Arguments& arguments) {
  auto listener =
      Napi::ThreadSafeFunction::New(arguments.Env(), arguments[0].As<Napi::Function>(), "hipx", 0, 1);
  onProgramEnd([listener](ProgramEnd end) {
    listener.NonBlockingCall([end](Napi::Env env, Napi::Function function) {
      function({Napi::Number::New(env, end.status), Napi::Number::New(env, end.signal)});
    });
    listener.Release();
  });
}

// Closes a descriptor but keeps its number taken, so that no file of Node's gets that number.
void redirectToNull(const Arguments& arguments) {
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  const int descriptor = intOf(arguments[0]);
  dup3(null, descriptor, descriptor > STDERR_FILENO ? O_CLOEXEC : 0);
  close(null);
}

void makeBlocking(const Arguments& arguments) {
  const int descriptor = intOf(arguments[0]);
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) & ~O_NONBLOCK);
}

Napi::Value tryToLock(const Arguments& arguments) {
  return Napi::Boolean::New(arguments.Env(), flock(intOf(arguments[0]), LOCK_EX | LOCK_NB) == 0);
}

void endNow(const Arguments& arguments) { endLike({intOf(arguments[0]), intOf(arguments[1])}); }

}  // namespace

void defineProcessFunctions(Napi::Object exports) {
  exports["launch"] = Napi::Function::New(exports.Env(), launchProgram);
  exports["onProgramEnd"] = Napi::Function::New(exports.Env(), listenForEnd);
  exports["redirectToNull"] = Napi::Function::New(exports.Env(), redirectToNull);
  exports["makeBlocking"] = Napi::Function::New(exports.Env(), makeBlocking);
  exports["tryToLock"] = Napi::Function::New(exports.Env(), tryToLock);
  exports["endNow"] = Napi::Function::New(exports.Env(), endNow);
}

}  // namespace hipx::addon
