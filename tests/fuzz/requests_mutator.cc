// Mutates a script field by field, so that the fuzzer spends no time on syntax errors.
#include <cmath>
#include <random>

#include "fuzz.h"
#include "script.h"

namespace splatcollide::fuzz {
namespace {

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t Below(size_t count) { return random_() % count; }

  void Mutate(std::vector<ScriptLine>& script) {
    const auto& service = server::Service::Descriptor();
    const size_t choice = Below(20);
    if (script.empty() || choice == 0) {
      const auto* method = service.method(Index(service.method_count()));
      script.push_back({method, NewMessage(method->input_type())});
    } else if (choice == 1) {
      script.erase(script.begin() + static_cast<ptrdiff_t>(Below(script.size())));
    } else if (choice == 2) {
      std::swap(script[Below(script.size())], script.back());
    } else {
      Mutate(*script[Below(script.size())].request);
    }
  }

 private:
  int Index(int count) { return static_cast<int>(Below(static_cast<size_t>(count))); }

  double Number(double old) {
    switch (Below(4)) {
      case 0:
        return kEdgeNumbers[Below(kEdgeNumbers.size())];
      case 1:
        return old * std::pow(10, Index(13) - 6);
      case 2:
        return -old;
      default:
        return old + std::normal_distribution()(random_);
    }
  }

  float Float(float old) {
    const double number = Number(old);
    return std::abs(number) > kHuge ? kEndless : static_cast<float>(number);
  }

  uint64_t Integer() { return Below(4) > 0 ? Below(9) : (UINT64_MAX >> Below(64)) + Below(2); }

  // Such as a world, of which -1 is the only one below 0.
  int32_t Signed() { return static_cast<int32_t>(Integer() - 1); }

  std::string Bytes(std::string old) {
    if (Below(3) == 0 || old.empty())
      return std::string(Below(4) * 4, static_cast<char>('s' + Below(2)));
    old[Below(old.size())] = static_cast<char>(random_());
    return old;
  }

  // Mostly walks down fields that are set, since their changes reach furthest.
  void Mutate(Message& message) {
    const auto& type = *message.GetDescriptor();
    if (type.field_count() == 0) return;
    const auto& fields = *message.GetReflection();
    std::vector<const FieldDescriptor*> set;
    fields.ListFields(message, &set);
    const FieldDescriptor* field = set.empty() || Below(6) == 0
                                       ? type.field(Index(type.field_count()))
                                       : set[Below(set.size())];
    const int count = field->is_repeated() ? fields.FieldSize(message, field) : 0;
    if (Below(40) == 0) {
      count > 0 ? fields.RemoveLast(&message, field) : fields.ClearField(&message, field);
    } else if (!field->is_repeated()) {
      MutateSingle(message, field);
    } else {
      MutateElement(message, field, count > 0 && Below(12) > 0 ? Index(count) : -1);
    }
  }

  void MutateSingle(Message& message, const FieldDescriptor* field) {
    const auto& fields = *message.GetReflection();
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Mutate(*fields.MutableMessage(&message, field));
      case FieldDescriptor::CPPTYPE_FLOAT:
        return fields.SetFloat(&message, field, Float(fields.GetFloat(message, field)));
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return fields.SetDouble(&message, field, Number(fields.GetDouble(message, field)));
      case FieldDescriptor::CPPTYPE_UINT32:
        return fields.SetUInt32(&message, field, static_cast<uint32_t>(Integer()));
      case FieldDescriptor::CPPTYPE_UINT64:
        return fields.SetUInt64(&message, field, Integer());
      case FieldDescriptor::CPPTYPE_BOOL:
        return fields.SetBool(&message, field, Below(2) == 0);
      case FieldDescriptor::CPPTYPE_ENUM:
        return fields.SetEnumValue(&message, field,
                                   Index(field->enum_type()->value_count() + 2) - 1);
      case FieldDescriptor::CPPTYPE_STRING:
        return fields.SetString(&message, field, Bytes(fields.GetString(message, field)));
      default:
        return;
    }
  }

  // A negative index adds an element.
  void MutateElement(Message& message, const FieldDescriptor* field, int index) {
    const auto& fields = *message.GetReflection();
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE: {
        if (index >= 0) return Mutate(*fields.MutableRepeatedMessage(&message, field, index));
        Message& added = *fields.AddMessage(&message, field);
        const int original = Index(fields.FieldSize(message, field));
        added.CopyFrom(fields.GetRepeatedMessage(message, field, original));
        return Mutate(added);
      }
      case FieldDescriptor::CPPTYPE_FLOAT:
        if (index < 0) return fields.AddFloat(&message, field, Float(1));
        return fields.SetRepeatedFloat(&message, field, index,
                                       Float(fields.GetRepeatedFloat(message, field, index)));
      case FieldDescriptor::CPPTYPE_DOUBLE:
        if (index < 0) return fields.AddDouble(&message, field, Number(1));
        return fields.SetRepeatedDouble(&message, field, index,
                                        Number(fields.GetRepeatedDouble(message, field, index)));
      case FieldDescriptor::CPPTYPE_INT32:
        if (index < 0) return fields.AddInt32(&message, field, Signed());
        return fields.SetRepeatedInt32(&message, field, index, Signed());
      case FieldDescriptor::CPPTYPE_UINT32:
        if (index < 0) return fields.AddUInt32(&message, field, static_cast<uint32_t>(Integer()));
        return fields.SetRepeatedUInt32(&message, field, index, static_cast<uint32_t>(Integer()));
      case FieldDescriptor::CPPTYPE_UINT64:
        if (index < 0) return fields.AddUInt64(&message, field, Integer());
        return fields.SetRepeatedUInt64(&message, field, index, Integer());
      case FieldDescriptor::CPPTYPE_BOOL:
        if (index < 0) return fields.AddBool(&message, field, Below(2) == 0);
        return fields.SetRepeatedBool(&message, field, index, Below(2) == 0);
      case FieldDescriptor::CPPTYPE_STRING:
        if (index < 0) return fields.AddString(&message, field, Bytes(""));
        return fields.SetRepeatedString(&message, field, index,
                                        Bytes(fields.GetRepeatedString(message, field, index)));
      default:
        return;
    }
  }

  std::mt19937 random_;
};

// Writes as many whole lines as fit.
size_t Print(const std::vector<ScriptLine>& script, uint8_t* data, size_t max_size) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseShortRepeatedPrimitives(true);
  size_t size = 0;
  for (const ScriptLine& line : script) {
    std::string text;
    printer.PrintToString(*line.request, &text);
    text = line.method->name() + " " + text + "\n";
    if (size + text.size() > max_size) break;
    std::copy(text.begin(), text.end(), data + size);
    size += text.size();
  }
  return size;
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::vector<ScriptLine> script = ParseScript(data, size);
  Mutator(seed).Mutate(script);
  return Print(script, data, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size, uint8_t* out,
                                            size_t max_size, unsigned seed) {
  std::vector<ScriptLine> script = ParseScript(first, first_size);
  std::vector<ScriptLine> donor = ParseScript(second, second_size);
  Mutator mutator(seed);
  if (!donor.empty()) {
    script.insert(script.begin() + static_cast<ptrdiff_t>(mutator.Below(script.size() + 1)),
                  std::move(donor[mutator.Below(donor.size())]));
  }
  return Print(script, out, max_size);
}

}  // namespace splatcollide::fuzz
