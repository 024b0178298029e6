#include "input/text_file.hpp"

#include "common/text_stream.hpp"
#include "input/input_error.hpp"
#include "input/limits.hpp"

namespace pauli {

std::string read_text_file(const std::string& path) {
  app::text_stream file{path};
  std::string text;
  while (file.append_to(text))
    if (text.size() > limits::file_bytes)
      throw input_error{path, fmt::format("the file is over the limit of {} MiB", //
                                          limits::file_bytes >> 20)};
  return text;
}

} // namespace pauli
