// Runs a fuzz target on files, or on every file in folders, without libFuzzer.
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

int main(int argc, char** argv) {
  namespace fs = std::filesystem;
  std::vector<fs::path> files;
  for (const fs::path argument : std::vector(argv + 1, argv + argc)) {
    if (fs::is_regular_file(argument)) {
      files.push_back(argument);
    } else {
      files.insert(files.end(), fs::directory_iterator(argument), fs::directory_iterator());
    }
  }
  for (const fs::path& path : files) {
    std::cerr << path.string() << '\n';
    std::ifstream file(path, std::ios::binary);
    const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
  return files.empty() ? 1 : 0;
}
