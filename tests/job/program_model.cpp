#include "job/program_model.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace model {

namespace {

std::size_t below(std::mt19937_64& random, std::size_t end) {
  return random() % end;
}

template <class T>
const T& one_of(std::mt19937_64& random, const std::vector<T>& all) {
  return all[below(random, all.size())];
}

/// A call that `rank` could make. Half have no label, so that slips can go unseen for a while.
call any_call(const program& subject, int rank, std::mt19937_64& random) {
  call made;
  do
    made.communicator = static_cast<int>(below(random, subject.communicators.size()));
  while (std::ranges::count(subject.communicators[made.communicator], rank) == 0);
  made.what = static_cast<action>(below(random, 7));
  do
    made.peer = one_of(random, subject.communicators[made.communicator]);
  while (made.is_transfer() && made.peer == rank);
  if (!made.is_transfer() && made.what != action::broadcast)
    made.peer = 0;
  made.tag = made.is_transfer() ? static_cast<int>(below(random, 2)) : 0;
  made.count =
      made.what == action::barrier ? 0 : one_of<std::size_t>(random, {0, 1, 1, 1, 300, 5000});
  made.label = below(random, 2) == 0 ? "" : std::to_string(below(random, 4));
  made.salt = static_cast<int>(below(random, 1000));
  return made;
}

/// The calls that meet: the communicator, the two ends and the tag of a transfer, and a number.
using meeting = std::tuple<int, int, int, int, int>;

/// Runs every rank as far as it can get.
class simulation {
public:
  explicit simulation(const program& subject) : subject_(subject), ranks_(subject.calls.size()) {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank)
      ranks_[rank].code = instructions_of(subject.calls[rank]);
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (int rank = 0; rank < size(); ++rank)
        while (step(rank))
          has_moved = true;
    }
  }

  int size() const { return static_cast<int>(ranks_.size()); }
  bool has_returned(int rank) const { return ranks_[rank].next == ranks_[rank].code.size(); }

  const meeting& awaited_by(int rank) const {
    return ranks_[rank].meetings.at(ranks_[rank].code[ranks_[rank].next].call);
  }

  std::vector<int> parties_of(const meeting& at) const {
    auto [communicator, from, to, tag, number] = at;
    return from < 0 ? subject_.communicators[communicator] : std::vector{from, to};
  }

  bool has_posted(int rank, const meeting& at) const { return posted_.at(at).contains(rank); }

  /// The first meeting that is not complete, from the start of the sequence that `at` is in.
  meeting first_open(meeting at) const {
    int last = std::get<4>(at);
    for (std::get<4>(at) = std::get<1>(at) < 0 ? 0 : last; std::get<4>(at) < last && is_agreed(at);)
      ++std::get<4>(at);
    return at;
  }

  bool is_agreed(const meeting& at) const {
    return posted_.at(at).size() == parties_of(at).size() && !is_disputed(at);
  }

  /// Whether calls differ there, or a party has returned without calling.
  bool is_disputed(const meeting& at) const {
    std::set<std::string> stances;
    for (int rank : parties_of(at))
      stances.insert(stance_of(rank, at));
    stances.erase("elsewhere");
    return stances.size() > 1;
  }

  /// Whether all parties but `rank` stand together, and outnumber it.
  bool singles_out(const meeting& at, int rank) const {
    std::map<std::string, std::vector<int>> groups;
    for (int each : parties_of(at))
      groups[stance_of(each, at)].push_back(each);
    return groups.size() == 2 && parties_of(at).size() > 2 &&
           std::ranges::any_of(groups,
                               [&](auto& group) { return group.second == std::vector{rank}; });
  }

  const auto& posted() const { return posted_; }

private:
  struct rank_state {
    std::vector<instruction> code;
    std::size_t next = 0;
    std::map<meeting, int> counts;
    std::map<std::size_t, meeting> meetings;
  };

  std::string stance_of(int rank, const meeting& at) const {
    if (!has_posted(rank, at))
      return has_returned(rank) ? "returned" : "elsewhere";
    const call& made = *posted_.at(at).at(rank);
    return std::to_string(made.is_transfer() ? -1 : static_cast<int>(made.what) * 100 + made.peer) +
           " " + std::to_string(made.count) + " " + made.label;
  }

  bool step(int rank) {
    rank_state& self = ranks_[rank];
    if (has_returned(rank))
      return false;
    auto [is_wait, index] = self.code[self.next];
    if (is_wait && !is_agreed(first_open(self.meetings.at(index))))
      return false;
    if (!is_wait) {
      const call& made = subject_.calls[rank][index];
      meeting at{made.communicator, -1, -1, made.tag, 0};
      if (made.is_transfer())
        std::tie(std::get<1>(at), std::get<2>(at)) =
            made.what == action::send ? std::pair{rank, made.peer} : std::pair{made.peer, rank};
      int number = self.counts[at]++;
      std::get<4>(at) = number;
      self.meetings[index] = at;
      posted_[at][rank] = &made;
    }
    ++self.next;
    return true;
  }

  const program& subject_;
  std::vector<rank_state> ranks_;
  std::map<meeting, std::map<int, const call*>> posted_;
};

/// Whether every meeting on a wait cycle singles out `culprit`.
bool cycle_singles_out(const simulation& end, int culprit) {
  int size = end.size();
  std::vector<std::set<int>> direct(size);
  for (int rank = 0; rank < size; ++rank)
    if (!end.has_returned(rank))
      for (int other : end.parties_of(end.awaited_by(rank)))
        if (!end.has_posted(other, end.awaited_by(rank)))
          direct[rank].insert(other);
  std::vector<std::set<int>> reach = direct;
  for (int via = 0; via < size; ++via)
    for (int rank = 0; rank < size; ++rank)
      if (rank != via && reach[rank].contains(via))
        reach[rank].insert(reach[via].begin(), reach[via].end());
  for (int rank = 0; rank < size; ++rank)
    if (reach[rank].contains(rank) &&
        !end.singles_out(end.first_open(end.awaited_by(rank)), culprit))
      return false;
  return true;
}

} // namespace

program generate(std::mt19937_64& random) {
  program made;
  made.calls.resize(2 + below(random, 6));
  auto size = static_cast<int>(made.calls.size());
  for (std::size_t wanted = 2 + below(random, 3); made.communicators.size() < wanted;) {
    std::vector<int> members;
    for (int rank = 0; rank < size; ++rank)
      if (made.communicators.empty() || below(random, 3) != 0)
        members.push_back(rank);
    if (members.size() >= 2)
      made.communicators.push_back(std::move(members));
  }
  for (std::size_t left = 3 + below(random, 22); left > 0; --left) {
    auto first = static_cast<int>(below(random, size));
    const call shared = any_call(made, first, random);
    for (int rank : shared.is_transfer() ? std::vector{first, shared.peer}
                                         : made.communicators[shared.communicator]) {
      call& own = made.calls[rank].emplace_back(shared);
      own.lag = below(random, 3) == 0 ? 1 + below(random, 3) : 0;
      if (shared.is_transfer() && rank != first) {
        own.what = shared.what == action::send ? action::recv : action::send;
        own.peer = first;
      }
    }
  }
  return made;
}

int mutate(program& subject, std::mt19937_64& random) {
  auto rank = static_cast<int>(below(random, subject.calls.size()));
  std::vector<call>& calls = subject.calls[rank];
  std::size_t how = calls.size() < 2 ? 0 : below(random, 5);
  auto at =
      calls.begin() + static_cast<std::ptrdiff_t>(below(random, calls.size() + (how == 0 ? 1 : 0)));
  if (how == 0)
    calls.insert(at, any_call(subject, rank, random));
  else if (how == 1)
    calls.erase(at);
  else if (how == 2)
    std::iter_swap(at, at + 1 == calls.end() ? at - 1 : at + 1);
  else if (how == 3)
    *at = any_call(subject, rank, random);
  else if (at->what == action::barrier || below(random, 2) == 0)
    at->label += "x";
  else
    ++at->count;
  return rank;
}

std::vector<instruction> instructions_of(const std::vector<call>& calls) {
  std::vector<instruction> code;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    code.push_back({false, index});
    // The latest call is waited for first, so that a blocking one is not split by another's wait.
    for (std::size_t earlier = index + 1; earlier-- > 0;)
      if (std::min(earlier + calls[earlier].lag, calls.size() - 1) == index)
        code.push_back({true, earlier});
  }
  return code;
}

ending predict(const program& subject, int culprit) {
  simulation end{subject};
  bool is_stuck = false;
  bool is_disputed = false;
  for (const auto& [at, calls] : end.posted()) {
    is_stuck = is_stuck || !end.is_agreed(at);
    if (end.first_open(at) != at || !end.is_disputed(at))
      continue;
    if (end.singles_out(at, culprit))
      return ending::names_culprit_alone;
    is_disputed = true;
  }
  if (!is_stuck)
    return ending::completes;
  return !is_disputed && cycle_singles_out(end, culprit) ? ending::names_culprit_alone
                                                         : ending::names_several;
}

} // namespace model
