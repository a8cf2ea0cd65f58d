// A sequence of calls as text: on each line a method's name, then a request in protobuf's text
// format. Neighbouring lines of a method that streams requests make one call.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "service/service.h"

namespace splatcollide::fuzz {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

inline std::unique_ptr<Message> NewMessage(const google::protobuf::Descriptor* type) {
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

struct ScriptLine {
  const google::protobuf::MethodDescriptor* method = nullptr;
  std::unique_ptr<Message> request;
};

// Leaves out lines that name no method, such as comments. A malformed request is null.
inline std::vector<ScriptLine> ParseScript(const uint8_t* data, size_t size) {
  const google::protobuf::LogSilencer quiet;
  std::vector<ScriptLine> script;
  std::istringstream lines(std::string(data, data + size));
  for (std::string line; std::getline(lines, line);) {
    const std::string name = line.substr(0, line.find(' '));
    const auto* method = server::Service::Descriptor().FindMethodByName(name);
    if (method == nullptr) continue;
    std::unique_ptr<Message> request = NewMessage(method->input_type());
    if (!google::protobuf::TextFormat::ParseFromString(line.substr(name.size()), request.get())) {
      request.reset();
    }
    script.push_back({method, std::move(request)});
  }
  return script;
}

}  // namespace splatcollide::fuzz
