#pragma once

#include <cstdlib>

namespace support {

/// Sets an environment variable, and unsets it again. No job may be running at either time.
class scoped_variable {
public:
  scoped_variable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  scoped_variable(const scoped_variable&) = delete;
  scoped_variable& operator=(const scoped_variable&) = delete;
  ~scoped_variable() { unsetenv(name_); }

private:
  const char* name_;
};

} // namespace support
