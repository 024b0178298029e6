#include "stacks/symbols.hpp"

#include "stacks/function_name.hpp"

#include <algorithm>
#include <cerrno>
#include <exception>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <string_view>

#include <backtrace.h>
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

struct loaded_module {
  const char* name;
  std::uintptr_t base;
  bool has_address;
};

// `dladdr` would wait for any `dlopen` under way, and a rank may be stuck in a library's
// constructor.
std::vector<loaded_module> loaded_modules(std::uintptr_t address) {
  struct search {
    std::uintptr_t address;
    std::vector<loaded_module> found = {};
  } all{address};
  auto add = [](dl_phdr_info* module, std::size_t /*size*/, void* state) noexcept {
    auto& [wanted, found] = *static_cast<search*>(state);
    auto holds = [offset = wanted - module->dlpi_addr](const ElfW(Phdr) & segment) {
      return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    };
    try {
      found.push_back(
          {module->dlpi_name, module->dlpi_addr,
           std::any_of(module->dlpi_phdr, module->dlpi_phdr + module->dlpi_phnum, holds)});
      return 0;
    } catch (const std::bad_alloc&) {
      return 1;
    }
  };
  if (dl_iterate_phdr(add, &all) != 0)
    throw std::bad_alloc{};
  return std::move(all.found);
}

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

  // A state knows only the modules that were loaded when it was first used.
  backtrace_state* state_for(const std::vector<loaded_module>& loaded,
                             const loaded_module& wanted) {
    if (!read_.contains(wanted.base)) {
      states_.push_back(backtrace_create_state(nullptr, 0, symbol_lookup::on_error, nullptr));
      for (const loaded_module& each : loaded)
        read_.insert(each.base);
    }
    return states_.back();
  }

  std::vector<owned_frame> look_up(const void* address) {
    auto number = reinterpret_cast<std::uintptr_t>(address);
    std::vector<loaded_module> loaded = loaded_modules(number);
    auto module = std::ranges::find(loaded, true, &loaded_module::has_address);
    if (module == loaded.end())
      return {};
    symbol_lookup found;
    if (backtrace_state* state = state_for(loaded, *module)) {
      backtrace_pcinfo(state, number, symbol_lookup::on_line, symbol_lookup::on_error, &found);
      backtrace_syminfo(state, number, symbol_lookup::on_symbol, symbol_lookup::on_error, &found);
    }
    if (found.thrown)
      std::rethrow_exception(found.thrown);
    if (found.frames.empty())
      found.frames.push_back(
          {.file = *module->name != '\0' ? module->name : program_invocation_name});
    // The debug information has only a bare name for a function that is local to its file.
    stack_frame& outermost = found.frames.back();
    if (found.symbol != nullptr)
      outermost.function = function_name(found.symbol);
    if (outermost.function.empty())
      outermost.offset = number - module->base;

    std::vector<owned_frame> frames;
    frames.reserve(found.frames.size());
    for (const stack_frame& each : found.frames)
      frames.push_back({each, owner_of(each, module->name)});
    return frames;
  }

  std::mutex mutex_;
  /// They cannot be freed.
  std::vector<backtrace_state*> states_;
  std::set<std::uintptr_t> read_;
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
