#pragma once

#include "protocol/verdict_log.hpp"
#include "supervision/messages.hpp"

namespace actors::detail {

/// Which ranks owe the leader an answer in the current round. It answers for ranks that are lost.
class position_query {
public:
  /// No two supervisors of a job may have the same `author`.
  position_query(int ranks, std::uint64_t author)
      : round_(author << 32U), owes_answer_(ranks), losses_(ranks) {}

  /// Starts over. Answers to earlier questions no longer count.
  void begin_round() {
    ++round_;
    owes_answer_.assign(owes_answer_.size(), false);
    answers_owed_ = 0;
  }

  std::uint64_t round() const { return round_; }

  /// Returns whether `rank` can be asked, and then expects its answer.
  bool expect(int rank) {
    if (is_lost(rank))
      return false;
    owes_answer_[rank] = true;
    ++answers_owed_;
    return true;
  }

  /// Whether an answer is one that was owed.
  bool accept(int rank, std::uint64_t round) { return round == round_ && release(rank); }

  /// These two return whether `rank` owed an answer.
  bool release(int rank) {
    bool did_owe = owes_answer_[rank];
    owes_answer_[rank] = false;
    answers_owed_ -= did_owe ? 1 : 0;
    return did_owe;
  }

  bool lose(int rank, const process_lost& notice, std::vector<int> other_end) {
    losses_[rank] = std::make_unique<position>(position{.state = activity::lost,
                                                        .is_proven_dead = notice.is_proven,
                                                        .has_given_up = notice.has_given_up,
                                                        .is_in_majority = notice.is_in_majority,
                                                        .other_end = std::move(other_end),
                                                        .failed = failure{notice.reason}});
    has_losses_ = true;
    return release(rank);
  }

  bool is_lost(int rank) const { return losses_[rank] != nullptr; }
  bool has_losses() const { return has_losses_; }
  bool is_complete() const { return answers_owed_ == 0; }
  const std::vector<bool>& owing() const { return owes_answer_; }

  /// Puts in the positions of the lost ranks. `otherwise` explains those that `verdicts` does not.
  void fill_in(snapshot& positions, const verdict_log& verdicts,
               const std::shared_ptr<const verdict>& otherwise) const {
    for (int rank = 0; has_losses_ && rank < std::ssize(positions); ++rank) {
      if (!is_lost(rank))
        continue;
      positions[rank] = *losses_[rank];
      std::shared_ptr<const verdict> known = verdicts.loss_of(rank);
      positions[rank].affected_by = known ? known : otherwise;
    }
  }

private:
  std::uint64_t round_;
  std::vector<bool> owes_answer_;
  int answers_owed_ = 0;
  std::vector<std::unique_ptr<position>> losses_;
  bool has_losses_ = false;
};

} // namespace actors::detail
