#pragma once

#include "actors/error.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

namespace actors::detail {

/// A file that a user asked for. Opening and closing throw `usage_error` with the cause.
class output_file {
public:
  /// `purpose` names it in errors.
  output_file(std::string path, std::string purpose)
      : path_(std::move(path)), purpose_(std::move(purpose)),
        file_(std::fopen(path_.c_str(), "we")) {
    if (!file_)
      fail(errno);
    // A buffer would be written twice if a rank forked, and not at all if the job were killed.
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  }

  /// A failure is kept for `close`.
  void write(std::string_view text) {
    if (failure_ == 0 && std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size())
      failure_ = errno;
  }

  void close() {
    if (std::fclose(file_.release()) != 0 && failure_ == 0)
      failure_ = errno;
    if (failure_ != 0)
      fail(failure_);
  }

private:
  struct closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  [[noreturn]] void fail(int code) const {
    throw usage_error{"cannot write the " + purpose_ + " to " + path_ + ": " +
                      std::generic_category().message(code)};
  }

  std::string path_;
  std::string purpose_;
  std::unique_ptr<std::FILE, closer> file_;
  int failure_ = 0;
};

} // namespace actors::detail
