// PMI-1 is a line of `key=value` words each way. Its keys become visible only after a barrier,
// which cannot say whom it waits for. So where the launcher is known to have a name service, the
// text goes through that instead.

#include "actors/error.hpp"
#include "cluster/ancestors.hpp"
#include "cluster/launcher_store.hpp"
#include "cluster/launcher_variables.hpp"
#include "protocol/text.hpp"
#include "transport/descriptor.hpp"

#include <fmt/format.h>

#include <limits>

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace actors::detail {

namespace {

int pmi_descriptor() {
  return variable_number("PMI_FD", 0, std::numeric_limits<int>::max());
}

bool is_slurm_pmi() {
  return variable_text("PMI_JOBID") ==
         variable_text("SLURM_JOB_ID") + "." + variable_text("SLURM_STEP_ID");
}

// Intel's mpirun has the variables of MPICH's, but may need a name server to be started.
bool has_name_service() {
  return is_variable_set("MPI_LOCALNRANKS") ? !is_variable_set("I_MPI_ROOT") : is_slurm_pmi();
}

/// The program's own `MPI_Initialized`, which may be called at any time; null if it has no MPI.
auto mpi_initialized() {
  return reinterpret_cast<int (*)(int*)>(dlsym(RTLD_DEFAULT, "MPI_Initialized"));
}

/// The value of `key` in a line, or empty.
std::string pmi_field(const std::string& line, std::string_view key) {
  std::size_t at = (" " + line).find(fmt::format(" {}=", key));
  if (at == std::string::npos)
    return "";
  at += key.size() + 1;
  return line.substr(at, line.find(' ', at) - at);
}

bool is_pmi_success(const std::string& line) {
  std::string code = pmi_field(line, "rc");
  return (code.empty() || code == "0") && pmi_field(line, "info") != "fail";
}

class pmi_client final : public launcher_store {
public:
  explicit pmi_client(int process) : is_first_(process == 0) {
    if (!pmi_server())
      throw usage_error{"PMI_FD is closed, as it is after MPI_Finalize"};
    if (is_slurm_pmi() && mpi_initialized() != nullptr)
      throw usage_error{"srun --mpi=pmi2 serves one client in a process, which is this program's "
                        "MPI, and the program does not use actors::with_mpi"};
    socket_ = descriptor{fcntl(pmi_descriptor(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
    demand("cmd=init pmi_version=1 pmi_subversion=1");
    job_ = pmi_field(demand("cmd=get_my_kvsname"), "kvsname");
  }

  // A launcher takes a client that leaves without a word for one that has crashed. It listens to no
  // more after that word, so an MPI that has been started is left to say it.
  ~pmi_client() override {
    int has_mpi = 0;
    if (auto* ask_mpi = mpi_initialized())
      ask_mpi(&has_mpi);
    if (getpid() != owner_ || has_mpi != 0)
      return;
    try {
      ask("cmd=finalize");
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the launcher has left first
    }
  }

  std::optional<std::string> share(const std::string& own) override {
    return uses_names_ ? share_by_name(own) : share_by_barrier(own);
  }

  bool waits_for_all() const override { return !uses_names_; }

private:
  std::optional<std::string> share_by_name(const std::string& own) {
    if (is_first_) {
      demand(fmt::format("cmd=publish_name service=actors-{} port={}", job_, own));
      return own;
    }
    std::string answer = ask("cmd=lookup_name service=actors-" + job_);
    std::string text = pmi_field(answer, "port");
    return is_pmi_success(answer) && !text.empty() ? std::optional{text} : std::nullopt;
  }

  std::optional<std::string> share_by_barrier(const std::string& own) {
    if (!std::exchange(has_entered_barrier_, true)) {
      if (is_first_)
        demand(fmt::format("cmd=put kvsname={} key=actors-directions value={}", job_, own));
      tell("cmd=barrier_in");
    }
    if (!hear(std::chrono::seconds{1}))
      return std::nullopt;
    return pmi_field(demand(fmt::format("cmd=get kvsname={} key=actors-directions", job_)),
                     "value");
  }

  [[noreturn]] static void throw_closed() {
    throw usage_error{"the launcher has closed PMI_FD, which serves only one program"};
  }

  void tell(const std::string& request) {
    std::string line = request + "\n";
    if (send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line))
      throw_closed();
  }

  // It takes a byte at a time, so as to take none that is meant for MPI.
  std::optional<std::string> hear(std::chrono::milliseconds limit) {
    constexpr std::size_t longest_line = 4096;
    constexpr int glance_milliseconds = 100;
    auto give_up_at = std::chrono::steady_clock::now() + limit;
    while (std::chrono::steady_clock::now() < give_up_at) {
      if (pollfd watched{socket_.get(), POLLIN, 0}; poll(&watched, 1, glance_milliseconds) <= 0)
        continue;
      char letter = 0;
      if (recv(socket_.get(), &letter, 1, MSG_DONTWAIT) != 1)
        throw_closed();
      if (letter == '\n')
        return std::exchange(heard_, {});
      if (heard_ += letter; heard_.size() > longest_line)
        throw usage_error{"what answers on PMI_FD does not speak PMI-1"};
    }
    return std::nullopt;
  }

  // Errors leave out a request's arguments, which may hold the secret.
  std::string ask(const std::string& request) {
    constexpr std::chrono::seconds reply_time{30};
    tell(request);
    if (std::optional<std::string> answer = hear(reply_time))
      return *answer;
    throw usage_error{fmt::format("the launcher has not answered {} on PMI_FD within {}",
                                  pmi_field(request, "cmd"), duration_text(reply_time))};
  }

  std::string demand(const std::string& request) {
    std::string answer = ask(request);
    if (!answer.starts_with("cmd=") || !is_pmi_success(answer))
      throw usage_error{fmt::format("the launcher has answered {} on PMI_FD with {}",
                                    pmi_field(request, "cmd"), in_quotes(answer))};
    return answer;
  }

  bool is_first_;
  bool uses_names_ = has_name_service();
  bool has_entered_barrier_ = false;
  /// A forked child must not say goodbye for it.
  int owner_ = getpid();
  /// A copy of `PMI_FD`, whose number MPI may close and the program use again.
  descriptor socket_;
  std::string job_;
  /// The start of a line.
  std::string heard_;
};

} // namespace

launcher_store& pmi_store(int process) {
  static pmi_client client{process};
  return client;
}

// The launcher's socket is one of a pair, and so has no address; and another process has made it.
std::optional<int> pmi_server() {
  if (!is_variable_set("PMI_FD"))
    return std::nullopt;
  sockaddr_un address{};
  socklen_t address_length = sizeof address;
  ucred maker{};
  socklen_t length = sizeof maker;
  if (getpeername(pmi_descriptor(), reinterpret_cast<sockaddr*>(&address), &address_length) != 0 ||
      address_length != sizeof address.sun_family ||
      getsockopt(pmi_descriptor(), SOL_SOCKET, SO_PEERCRED, &maker, &length) != 0 ||
      maker.pid == getpid())
    return std::nullopt;
  return maker.pid;
}

} // namespace actors::detail
