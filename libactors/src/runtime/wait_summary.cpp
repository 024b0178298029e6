#include "runtime/observers.hpp"

#include "collectives/collective_queue.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace actors::detail {

namespace {

/// Charges each call's last arrival with the longest time that another rank spent waiting for it.
/// Time in which a request was in flight but nobody waited is not charged.
class wait_summary final : public observer {
public:
  explicit wait_summary(const settings& job) : log_(job.log), accounts_(job.ranks) {}

  void on_post(int rank, const pending_call& made) override {
    std::scoped_lock lock{mutex_};
    if (made.sequence == 0) {
      transfers_[{rank, made.serial}] = made.posted_at;
      return;
    }
    meeting& call = meetings_[{made.queue->group()->id, made.sequence}];
    if (made.posted_at >= call.last_arrival) {
      call.last_rank = rank;
      call.last_arrival = made.posted_at;
    }
  }

  void on_end(int /*rank*/, const pending_call& made, clock::time_point /*now*/) override {
    if (made.doomed_by)
      return;
    std::scoped_lock lock{mutex_};
    if (made.sequence == 0) {
      auto other = transfers_.extract({made.made.args.peer, made.partner});
      if (other)
        charge(made.made.args.peer, waited(made, other.mapped()), made);
      return;
    }
    auto call = meetings_.find({made.queue->group()->id, made.sequence});
    meeting& all = call->second;
    all.longest_wait = std::max(all.longest_wait, waited(made, all.last_arrival));
    if (++all.ended == made.queue->size()) {
      charge(all.last_rank, all.longest_wait, made);
      meetings_.erase(call);
    }
  }

  void close() override {
    constexpr std::size_t most_rows = 10;
    std::erase_if(accounts_, [](const account& each) { return each.calls == 0; });
    std::ranges::sort(accounts_, std::greater<>{}, &account::total);
    std::vector<row> rows{{"rank", "in all", "calls", "longest"}};
    for (const account& each : std::span{accounts_}.first(std::min(most_rows, accounts_.size())))
      rows.push_back({fmt::format("rank {}", each.rank), duration_text(each.total),
                      fmt::to_string(each.calls),
                      fmt::format("{} in {}", duration_text(each.longest), each.longest_call)});
    std::string table = columns(rows, "  ");
    table.pop_back();
    log_(log_level::info, accounts_.empty() ? "no rank kept another waiting"
                                            : "who kept the others waiting:\n" + table);
  }

private:
  struct meeting {
    int last_rank = 0;
    clock::time_point last_arrival;
    seconds longest_wait{0};
    int ended = 0;
  };

  struct account {
    int rank = 0;
    std::uint64_t calls = 0;
    seconds total{0};
    seconds longest{0};
    std::string longest_call;
  };

  static seconds waited(const pending_call& made, clock::time_point until) {
    bool has_waited = made.awaited_at != clock::time_point{} && made.awaited_at < until;
    return has_waited ? until - made.awaited_at : seconds{0};
  }

  void charge(int rank, seconds length, const pending_call& made) {
    if (length.count() == 0)
      return;
    account& late = accounts_[rank];
    late.rank = rank;
    ++late.calls;
    late.total += length;
    if (length > late.longest) {
      late.longest = length;
      late.longest_call = describe_with_site(record_of(made.made));
    }
  }

  log_sink log_;
  std::mutex mutex_;
  std::map<collective_key, meeting> meetings_;
  /// When each send or receive was posted, by rank and serial, until its other end has looked.
  std::map<std::pair<int, call_serial>, clock::time_point> transfers_;
  std::vector<account> accounts_;
};

} // namespace

std::shared_ptr<observer> make_wait_summary(const settings& job) {
  return std::make_shared<wait_summary>(job);
}

} // namespace actors::detail
