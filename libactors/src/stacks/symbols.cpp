#include "stacks/symbols.hpp"

#include "stacks/function_name.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>
#include <ranges>
#include <string_view>

#include <backtrace.h>
#include <dlfcn.h>
#include <link.h>

namespace actors::detail {

namespace {

enum class code_owner : std::uint8_t { user, library, standard_template, system };

struct owned_frame {
  stack_frame frame;
  code_owner owner = code_owner::user;
};

code_owner owner_of(const stack_frame& frame, std::string_view module) {
  module.remove_prefix(module.rfind('/') + 1);
  auto is_in = [&](std::string_view name) { return module.starts_with(name); };
  auto is_from = [&](std::string_view folder) {
    return frame.line != 0 && frame.file.find(folder) != std::string::npos;
  };
  if (is_in("libactors") || is_in("libcaf_") || frame.function.starts_with("actors::") ||
      frame.function.starts_with("caf::") || is_from("/include/actors/") ||
      is_from("/libactors/src/") || is_from("/libactors/layers/"))
    return code_owner::library;
  static constexpr auto system_libraries = std::to_array<std::string_view>(
      {"libc.so", "libpthread.so", "libstdc++.so", "libc++", "libgcc_s.so", "libasan.so",
       "libtsan.so", "libunwind.so", "linux-vdso.so"});
  if (std::ranges::any_of(system_libraries, is_in))
    return code_owner::system;
  return frame.function.starts_with("std::") || frame.function.starts_with("__gnu_cxx::") ||
                 is_from("/include/c++/")
             ? code_owner::standard_template
             : code_owner::user;
}

/// What libbacktrace says of one address. No exception may pass through its C code.
struct symbol_lookup {
  static int on_line(void* self, std::uintptr_t /*address*/, const char* file, int line,
                     const char* function) noexcept {
    auto& found = *static_cast<symbol_lookup*>(self);
    try {
      if (file != nullptr && line > 0)
        found.frames.push_back({function != nullptr ? function_name(function) : "", file,
                                static_cast<std::uint32_t>(line)});
    } catch (...) {
      found.thrown = std::current_exception();
    }
    return 0;
  }

  static void on_symbol(void* self, std::uintptr_t /*address*/, const char* name,
                        std::uintptr_t /*start*/, std::uintptr_t /*size*/) noexcept {
    static_cast<symbol_lookup*>(self)->symbol = name;
  }

  /// A frame then just has less to show.
  static void on_error(void* /*self*/, const char* /*message*/, int /*number*/) noexcept {}

  call_stack frames;
  const char* symbol = nullptr;
  std::exception_ptr thrown;
};

class symbol_table {
public:
  call_stack user_frames(const raw_stack& taken) {
    std::scoped_lock lock{mutex_};
    call_stack frames;
    bool is_called_by_user = false;
    for (std::size_t at = taken.depth; at-- > 0;) {
      const std::vector<owned_frame>& here = frames_at(static_cast<char*>(taken.room[at]) - 1);
      for (std::size_t inlined = here.size(); inlined-- > 0;) {
        const auto& [frame, owner] = here[inlined];
        if (owner == code_owner::user || (owner == code_owner::system && is_called_by_user))
          frames.push_back(frame);
        // What leads to `main` is the system's, though it begins in the program.
        if (frame.function.starts_with("__libc_start_main"))
          frames.clear();
        if (owner != code_owner::standard_template)
          is_called_by_user = owner == code_owner::user;
      }
    }
    std::ranges::reverse(frames);
    return frames;
  }

private:
  const std::vector<owned_frame>& frames_at(const void* address) {
    auto known = known_.find(address);
    return (known != known_.end() ? known : known_.emplace(address, look_up(address)).first)
        ->second;
  }

  std::vector<owned_frame> look_up(const void* address) {
    Dl_info exported{};
    link_map* module = nullptr;
    if (dladdr1(address, &exported, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0)
      return {};
    auto number = reinterpret_cast<std::uintptr_t>(address);
    symbol_lookup found;
    if (state_ != nullptr) {
      backtrace_pcinfo(state_, number, symbol_lookup::on_line, symbol_lookup::on_error, &found);
      backtrace_syminfo(state_, number, symbol_lookup::on_symbol, symbol_lookup::on_error, &found);
    }
    if (found.thrown)
      std::rethrow_exception(found.thrown);
    if (found.frames.empty())
      found.frames.push_back({.file = exported.dli_fname});
    // The debug information has only a bare name for a function that is local to its file.
    stack_frame& outermost = found.frames.back();
    if (const char* symbol = found.symbol != nullptr ? found.symbol : exported.dli_sname)
      outermost.function = function_name(symbol);
    if (outermost.function.empty())
      outermost.offset = number - module->l_addr;

    std::vector<owned_frame> frames;
    frames.reserve(found.frames.size());
    for (const stack_frame& each : found.frames)
      frames.push_back({each, owner_of(each, module->l_name)});
    return frames;
  }

  std::mutex mutex_;
  backtrace_state* state_ = backtrace_create_state(nullptr, 0, symbol_lookup::on_error, nullptr);
  std::map<const void*, std::vector<owned_frame>> known_;
};

} // namespace

call_stack user_frames(const raw_stack& taken) {
  // Ranks may still run while the program exits.
  static auto* const table = new symbol_table;
  return table->user_frames(taken);
}

std::optional<stack_frame> frame_returning_to(const void* address) {
  call_stack frames = user_frames({.room = {const_cast<void*>(address)}, .depth = 1});
  return frames.empty() ? std::nullopt : std::optional{std::move(frames.front())};
}

} // namespace actors::detail
