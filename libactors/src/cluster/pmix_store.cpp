// Process 0 publishes its text, and the others look it up. Slurm's server has no such service, so
// there process 0 puts it as a key of its own, which the others can ask for. There is no fence, so
// a process that never comes holds up nobody here, and the rendezvous can name it.

#include "actors/error.hpp"
#include "cluster/launcher_store.hpp"
#include "cluster/launcher_variables.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <future>
#include <memory>
#include <span>
#include <thread>
#include <utility>

#include <dlfcn.h>
#include <unistd.h>

namespace actors::detail {

namespace {

// The little that is needed of the PMIx standard's ABI, so that a build needs no header.
namespace pmix {

constexpr int success = 0;
constexpr int not_supported = -47;
constexpr std::uint32_t all_ranks = UINT32_MAX - 1;
constexpr std::uint8_t global_scope = 3;

// NOLINTNEXTLINE(performance-enum-size): the ABI sets the size
enum class type : std::uint16_t { boolean = 1, string = 3, uint32 = 14 };

struct process {
  std::array<char, 256> job;
  std::uint32_t rank;
};

// NOLINTNEXTLINE(bugprone-tagged-union-member-count): one member only gives the size
struct value {
  type holds;
  union {
    std::array<void*, 3> largest;
    bool boolean;
    char* string;
    std::uint32_t uint32;
  } data;
};

using key = std::array<char, 512>;

struct published {
  process publisher = {};
  key name = {};
  value content = {};
};

struct info {
  key name;
  std::uint32_t flags;
  value content;
};

} // namespace pmix

class pmix_client final : public launcher_store {
public:
  pmix_client() {
    // Without a server, PMIx would make this process a job of its own.
    bool has_server = false;
    for (char** each = environ; *each != nullptr; ++each)
      has_server = has_server || std::string_view{*each}.starts_with("PMIX_SERVER_URI");
    if (!has_server)
      throw usage_error{"PMIx has no server, as no PMIX_SERVER_URI is set"};
    void* library = dlopen("libpmix.so.2", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr)
      throw usage_error{
          fmt::format("PMIx is not in LD_LIBRARY_PATH, or does not load: {}", dlerror())};
    auto bind = [&]<class Function>(Function& entry, const char* name) {
      entry = reinterpret_cast<Function>(dlsym(library, name));
      if (entry == nullptr)
        throw usage_error{fmt::format("libpmix.so.2 has no {}", name)};
    };
    bind(init_, "PMIx_Init");
    bind(finalize_, "PMIx_Finalize");
    bind(publish_, "PMIx_Publish");
    bind(lookup_, "PMIx_Lookup");
    bind(put_, "PMIx_Put");
    bind(commit_, "PMIx_Commit");
    bind(get_, "PMIx_Get");
    bind(status_text_, "PMIx_Error_string");
  }

  // PMIx counts its users, so this is harmless to an MPI that is one too. It would wait for an
  // open question.
  ~pmix_client() override {
    if (is_connected_ && getpid() == owner_ && !answer_.valid())
      finalize_(nullptr, 0);
  }

  // A server may leave a question open for ever, whatever time-out it is given.
  std::optional<std::string> share(const std::string& own) override {
    connect();
    if (self_.rank == 0) {
      offer(own);
      make_way();
      return own;
    }
    if (!answer_.valid()) {
      std::packaged_task question{[this] { return look_up(); }};
      std::future<std::optional<std::string>> answer = question.get_future();
      std::thread{std::move(question)}.detach();
      answer_ = std::move(answer);
    }
    if (answer_.wait_for(std::chrono::seconds{1}) != std::future_status::ready)
      return std::nullopt;
    std::optional<std::string> text = answer_.get();
    if (text)
      make_way();
    return text;
  }

  int job_size() {
    if (size_)
      return *size_;
    connect();
    owned<pmix::value> found = get(pmix::all_ranks, "pmix.job.size", {});
    if (!found || found->holds != pmix::type::uint32)
      throw usage_error{"PMIx does not tell the job's size"};
    make_way();
    return size_.emplace(static_cast<int>(found->data.uint32));
  }

private:
  struct freer {
    void operator()(void* memory) const { std::free(memory); }
  };
  template <class T>
  using owned = std::unique_ptr<T, freer>;

  void connect() {
    if (!is_connected_)
      check(init_(&self_, nullptr, 0), "reach the launcher");
    is_connected_ = true;
  }

  // Open MPI 5 cannot start in a process that is connected, and Open MPI 4 not in one that has
  // been. A program that has yet to load its MPI is taken to have that of its launcher.
  void make_way() {
    bool has_open_mpi = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") != nullptr;
    if (has_open_mpi ? dlsym(RTLD_DEFAULT, "MPI_Session_init") != nullptr
                     : is_variable_set("PRTE_LAUNCHED")) {
      finalize_(nullptr, 0);
      is_connected_ = false;
    }
  }

  /// Several jobs may have one name service.
  pmix::key name() const {
    pmix::key made{};
    fmt::format_to_n(made.data(), made.size() - 1, "actors.{}", self_.job.data());
    return made;
  }

  void offer(std::string text) {
    pmix::info entry{name(), 0, {pmix::type::string, {.string = text.data()}}};
    if (publish_(&entry, 1) == pmix::success)
      return;
    check(put_(pmix::global_scope, entry.name.data(), &entry.content), "take the job's address");
    check(commit_(), "pass on the job's address");
  }

  static std::optional<std::string> take_text(const pmix::value& found) {
    if (found.holds != pmix::type::string)
      return std::nullopt;
    return owned<char>{found.data.string}.get();
  }

  std::optional<std::string> look_up() {
    pmix::published entry{.name = name()};
    if (int status = lookup_(&entry, 1, nullptr, 0); status != pmix::not_supported)
      return status == pmix::success ? take_text(entry.content) : std::nullopt;
    // After a fence of the program's MPI, PMIx believes that it has all of process 0's keys.
    std::array<pmix::info, 1> refresh{
        {{{"pmix.get.refresh"}, 0, {pmix::type::boolean, {.boolean = true}}}}};
    owned<pmix::value> found = get(
        0, entry.name.data(), std::span{refresh}.first(std::exchange(has_asked_, true) ? 1 : 0));
    return found ? take_text(*found) : std::nullopt;
  }

  owned<pmix::value> get(std::uint32_t rank, const char* key, std::span<pmix::info> how) const {
    pmix::process whose{self_.job, rank};
    pmix::value* found = nullptr;
    int status = get_(&whose, key, how.data(), how.size(), &found);
    return owned<pmix::value>{status == pmix::success ? found : nullptr};
  }

  void check(int status, std::string_view doing) const {
    if (status != pmix::success)
      throw usage_error{fmt::format("PMIx could not {}: {}", doing, status_text_(status))};
  }

  int (*init_)(pmix::process*, pmix::info*, std::size_t) = nullptr;
  int (*finalize_)(const pmix::info*, std::size_t) = nullptr;
  int (*publish_)(const pmix::info*, std::size_t) = nullptr;
  int (*lookup_)(pmix::published*, std::size_t, const pmix::info*, std::size_t) = nullptr;
  int (*put_)(std::uint8_t, const char*, pmix::value*) = nullptr;
  int (*commit_)() = nullptr;
  int (*get_)(const pmix::process*, const char*, const pmix::info*, std::size_t,
              pmix::value**) = nullptr;
  const char* (*status_text_)(int) = nullptr;
  pmix::process self_{};
  /// A forked child must not say goodbye for it.
  int owner_ = getpid();
  bool is_connected_ = false;
  std::optional<int> size_;
  bool has_asked_ = false;
  /// Valid while a question is open.
  std::future<std::optional<std::string>> answer_;
};

pmix_client& the_pmix_client() {
  static pmix_client client;
  return client;
}

} // namespace

launcher_store& pmix_store() {
  return the_pmix_client();
}

int pmix_job_size() {
  return the_pmix_client().job_size();
}

} // namespace actors::detail
