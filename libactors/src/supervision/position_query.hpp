#pragma once

#include "protocol/verdict_log.hpp"
#include "supervision/messages.hpp"

#include <functional>

namespace actors::detail {

/// The supervisor's questions to the ranks, and their answers. It answers for ranks that are lost.
class position_query {
public:
  using order_sender = std::function<void(int rank, order)>;

  position_query(int ranks, int process, order_sender send)
      : send_(std::move(send)), round_(static_cast<std::uint64_t>(process) << 40U),
        owes_answer_(ranks), losses_(ranks) {}

  /// Starts over. Answers to earlier orders no longer count.
  void begin_round() {
    ++round_;
    owes_answer_.assign(owes_answer_.size(), false);
    answers_owed_ = 0;
  }

  void ask(int rank, order question) {
    if (is_lost(rank))
      return;
    question.round = round_;
    owes_answer_[rank] = true;
    ++answers_owed_;
    send_(rank, std::move(question));
  }

  /// Whether `reply` is one that was owed.
  bool accept(const answer& reply) { return reply.round == round_ && excuse(reply.rank); }

  /// Returns whether `rank` owed an answer.
  bool lose(int rank, const std::string& reason, bool is_proven) {
    losses_[rank] = std::make_unique<position>(
        position{.state = activity::lost, .is_proven_dead = is_proven, .failed = failure{reason}});
    has_losses_ = true;
    return excuse(rank);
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
  bool excuse(int rank) {
    bool did_owe = owes_answer_[rank];
    owes_answer_[rank] = false;
    answers_owed_ -= did_owe ? 1 : 0;
    return did_owe;
  }

  order_sender send_;
  /// No two processes use the same numbers.
  std::uint64_t round_;
  std::vector<bool> owes_answer_;
  int answers_owed_ = 0;
  std::vector<std::unique_ptr<position>> losses_;
  bool has_losses_ = false;
};

} // namespace actors::detail
