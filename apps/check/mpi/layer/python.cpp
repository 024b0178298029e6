#include "layer/python.hpp"

#include "layer/handle_table.hpp"

#include <cstring>

#include <dlfcn.h>
#include <link.h>

namespace check {

namespace {

using object = void*;

/// A function of Python's C interface.
template <class Function>
struct python_function {
  const char* name;
  Function* call = nullptr;

  bool find() {
    call = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
    return call != nullptr;
  }
};

python_function<int()> is_initialized{"Py_IsInitialized"};
python_function<int()> take_lock{"PyGILState_Ensure"};
python_function<void(int)> release_lock{"PyGILState_Release"};
python_function<object()> current_frame{"PyEval_GetFrame"};
python_function<int(object)> line_of{"PyFrame_GetLineNumber"};
python_function<object(object)> code_of{"PyFrame_GetCode"};
python_function<object(object, object)> attribute{"PyObject_GetAttr"};
python_function<object(const char*)> make_name{"PyUnicode_InternFromString"};
python_function<object(object)> encode_path{"PyUnicode_EncodeFSDefault"};
python_function<const char*(object)> bytes_of{"PyBytes_AsString"};
python_function<void()> clear_error{"PyErr_Clear"};
python_function<void(object)> drop{"Py_DecRef"};
python_function<int(const char*)> run_code{"PyRun_SimpleString"};

/// The addresses of mpi4py's code.
std::uintptr_t module_start = 0;
std::uintptr_t module_size = 0;

int note_if_mpi4py(dl_phdr_info* library, std::size_t, void*) {
  if (std::strstr(library->dlpi_name, "mpi4py/MPI.") == nullptr)
    return 0;
  for (int at = 0; at < library->dlpi_phnum; ++at)
    if (const auto& segment = library->dlpi_phdr[at];
        segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      module_start = library->dlpi_addr + segment.p_vaddr;
      module_size = segment.p_memsz;
    }
  return 1;
}

/// The result lasts for ever, or is null. The caller holds the interpreter's lock.
const char* file_of(object frame) {
  static object name = make_name.call("co_filename");
  auto& files = handle_table<object, const char*>::instance();
  object code = code_of.call(frame);
  object file = attribute.call(code, name);
  drop.call(code);
  if (std::optional<const char*> known = files.find(file)) {
    drop.call(file);
    return *known;
  }
  object bytes = encode_path.call(file);
  if (bytes == nullptr)
    clear_error.call();
  const char* path = bytes != nullptr ? bytes_of.call(bytes) : nullptr;
  files.put(file, path);
  return path;
}

} // namespace

void find_mpi4py() {
  auto find_all = [](auto&... functions) { return (functions.find() && ...); };
  if (find_all(is_initialized, take_lock, release_lock, current_frame, line_of, code_of, attribute,
               make_name, encode_path, bytes_of, clear_error, drop, run_code))
    dl_iterate_phdr(note_if_mpi4py, nullptr);
}

std::optional<actors_site> python_site(const void* caller) {
  if (reinterpret_cast<std::uintptr_t>(caller) - module_start >= module_size ||
      is_initialized.call() == 0)
    return std::nullopt;
  int state = take_lock.call();
  actors_site site{nullptr, 0, caller};
  if (object frame = current_frame.call())
    site = {file_of(frame), static_cast<std::uint32_t>(line_of.call(frame)), caller};
  release_lock.call(state);
  return site;
}

void flush_python() {
  if (module_size == 0 || is_initialized.call() == 0)
    return;
  int state = take_lock.call();
  run_code.call("__import__('sys').stdout.flush()");
  release_lock.call(state);
}

} // namespace check
