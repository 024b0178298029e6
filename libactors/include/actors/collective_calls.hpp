#pragma once

#include "actors/detail/caller.hpp"
#include "actors/detail/misuse.hpp"

namespace actors::detail {

/// Collectives on buffers.
///
/// A buffer is a contiguous range of elements, a `device_span` or a `buffer::as`. No buffer is
/// written unless all ranks make the same call and agree in what it lists. "Memory" there is
/// whether the buffers are on a GPU.
///
/// A reduction gives every rank the same bits. On one host it folds in rank order; across hosts it
/// does so only with `options::rank_order`. In device memory, reductions are NCCL's.
template <call_style Style>
class collective_calls : public caller<Style> {
  using completion = typename caller<Style>::completion;

public:
  /// Completes once every rank has called it.
  /// @label_param
  /// @must_agree label.
  /// @call_errors
  completion barrier(const call_info& info = {}) const { return this->launch({}, info); }

  /// Copies the root's `data` to every rank's.
  /// @param data Read on the root, and written elsewhere.
  /// @root_param @label_param
  /// @must_agree element type, count, memory, `root`, label.
  /// @rooted_call_errors
  template <target<Style> Data>
  completion broadcast(Data&& data, int root, const call_info& info = {}) const {
    return broadcast(data, data, root, info);
  }

  /// Copies the root's `in` to every rank's `out`.
  /// @param in As long as `out`, and it may be `out`. Ignored off the root.
  /// @param out Where the copy goes.
  /// @root_param @label_param
  /// @must_agree element type, count, memory, `root`, label.
  /// @length_error @rooted_call_errors
  template <source<Style> In, target_for<In, Style> Out>
  completion broadcast(In&& in, Out&& out, int root, const call_info& info = {}) const {
    return this->launch(detail::args_for(operation::broadcast, in, out, root), info);
  }

  /// Combines all ranks' `data` into the root's.
  /// @param data This rank's terms. Unchanged off the root.
  /// @op_param @root_param @label_param
  /// @must_agree element type, count, memory, `op`, `root`, label.
  /// @op_error @rooted_call_errors
  template <target<Style> Data, operator_for<element_of<Data>> Op>
  completion reduce(Data&& data, const Op& op, int root, const call_info& info = {}) const {
    return reduce(data, data, op, root, info);
  }

  /// Combines all ranks' `in` into the root's `out`.
  /// @param in This rank's terms.
  /// @param out As long as `in`, and it may be `in`. Ignored off the root.
  /// @op_param @root_param @label_param
  /// @must_agree element type, count, memory, `op`, `root`, label.
  /// @length_error @op_error @rooted_call_errors
  template <source<Style> In, target_for<In, Style> Out, operator_for<element_of<In>> Op>
  completion reduce(In&& in, Out&& out, const Op& op, int root, const call_info& info = {}) const {
    return this->launch(detail::reducing_args_for(operation::reduce, in, out, op, root), info);
  }

  /// Combines `data` across all ranks, in place.
  /// @param data This rank's terms, and then the result.
  /// @op_param @label_param
  /// @must_agree element type, count, memory, `op`, label.
  /// @op_error @call_errors
  template <target<Style> Data, operator_for<element_of<Data>> Op>
  completion all_reduce(Data&& data, const Op& op, const call_info& info = {}) const {
    return all_reduce(data, data, op, info);
  }

  /// Combines all ranks' `in` into every rank's `out`.
  /// @param in This rank's terms.
  /// @param out As long as `in`, and it may be `in`.
  /// @op_param @label_param
  /// @must_agree element type, count, memory, `op`, label.
  /// @length_error @op_error @call_errors
  template <source<Style> In, target_for<In, Style> Out, operator_for<element_of<In>> Op>
  completion all_reduce(In&& in, Out&& out, const Op& op, const call_info& info = {}) const {
    return this->launch(detail::reducing_args_for(operation::all_reduce, in, out, op), info);
  }

  /// Joins all ranks' `in`, in rank order, in every `out`.
  /// @param in This rank's part. It may be that part of `out`.
  /// @param out `size()` times as long as `in`.
  /// @label_param
  /// @must_agree element type, count, memory, label.
  /// @length_error @call_errors
  template <source<Style> In, target_for<In, Style> Out>
  completion all_gather(In&& in, Out&& out, const call_info& info = {}) const {
    return this->launch(detail::args_for(operation::all_gather, in, out), info);
  }

  /// `all_gather` with parts of any length.
  /// @param in This rank's part. It may be that part of `out`.
  /// @param out As long as all parts together.
  /// @param sizes How many elements each rank gives.
  /// @label_param
  /// @must_agree element type, memory, `sizes`, label.
  /// @length_error @call_errors
  template <source<Style> In, target_for<In, Style> Out>
  completion all_gather_v(In&& in, Out&& out, counts sizes, const call_info& info = {}) const {
    return this->launch(with_counts(detail::args_for(operation::all_gather, in, out), {}, sizes),
                        info);
  }

  /// Combines all ranks' `in`, and leaves the r-th part of the result in rank r's `out`.
  /// @param in `size()` times as long as `out`.
  /// @param out This rank's part of the result. It may be that part of `in`.
  /// @op_param @label_param
  /// @must_agree element type, count, memory, `op`, label.
  /// @length_error @op_error @call_errors
  template <source<Style> In, target_for<In, Style> Out, operator_for<element_of<In>> Op>
  completion reduce_scatter(In&& in, Out&& out, const Op& op, const call_info& info = {}) const {
    return this->launch(detail::reducing_args_for(operation::reduce_scatter, in, out, op), info);
  }

  /// `reduce_scatter` with parts of any length.
  /// @param in As long as all parts together.
  /// @param out This rank's part of the result. It may be that part of `in`.
  /// @param sizes How many elements each rank gets.
  /// @op_param @label_param
  /// @must_agree element type, memory, `sizes`, `op`, label.
  /// @length_error @op_error @call_errors
  template <source<Style> In, target_for<In, Style> Out, operator_for<element_of<In>> Op>
  completion reduce_scatter_v(In&& in, Out&& out, counts sizes, const Op& op,
                              const call_info& info = {}) const {
    return this->launch(
        with_counts(detail::reducing_args_for(operation::reduce_scatter, in, out, op), sizes, {}),
        info);
  }

  /// Joins all ranks' `in`, in rank order, in the root's `out`.
  /// @param in This rank's part. On the root it may be that part of `out`.
  /// @param out `size()` times as long as `in`. Ignored off the root.
  /// @root_param @label_param
  /// @must_agree element type, count, memory, `root`, label.
  /// @length_error @rooted_call_errors
  template <source<Style> In, target_for<In, Style> Out>
  completion gather(In&& in, Out&& out, int root, const call_info& info = {}) const {
    return this->launch(detail::args_for(operation::gather, in, out, root), info);
  }

  /// `gather` with parts of any length.
  /// @param in This rank's part. On the root it may be that part of `out`.
  /// @param out As long as all parts together. Ignored off the root.
  /// @param sizes How many elements each rank gives. Ignored off the root.
  /// @root_param @label_param
  /// @must_agree element type, memory, rank r's count and the root's `sizes[r]`, `root`, label.
  /// @length_error @rooted_call_errors
  template <source<Style> In, target_for<In, Style> Out>
  completion gather_v(In&& in, Out&& out, counts sizes, int root,
                      const call_info& info = {}) const {
    return this->launch(with_counts(detail::args_for(operation::gather, in, out, root), {}, sizes),
                        info);
  }

  /// Copies the r-th part of the root's `in` to rank r's `out`.
  /// @param in `size()` times as long as `out`. Ignored off the root.
  /// @param out This rank's part. On the root it may be that part of `in`.
  /// @root_param @label_param
  /// @must_agree element type, count, memory, `root`, label.
  /// @length_error @rooted_call_errors
  template <source<Style> In, target_for<In, Style> Out>
  completion scatter(In&& in, Out&& out, int root, const call_info& info = {}) const {
    return this->launch(detail::args_for(operation::scatter, in, out, root), info);
  }

  /// `scatter` with parts of any length.
  /// @param in As long as all parts together. Ignored off the root.
  /// @param out This rank's part. On the root it may be that part of `in`.
  /// @param sizes How many elements each rank gets. Ignored off the root.
  /// @root_param @label_param
  /// @must_agree element type, memory, rank r's count and the root's `sizes[r]`, `root`, label.
  /// @length_error @rooted_call_errors
  template <source<Style> In, target_for<In, Style> Out>
  completion scatter_v(In&& in, Out&& out, counts sizes, int root,
                       const call_info& info = {}) const {
    return this->launch(with_counts(detail::args_for(operation::scatter, in, out, root), sizes, {}),
                        info);
  }

  /// Copies the r-th part of rank s's `in` to the s-th part of rank r's `out`.
  /// @param in One part for each rank, all equally long.
  /// @param out As long as `in`, and apart from it.
  /// @label_param
  /// @must_agree element type, count, memory, label.
  /// @length_error @call_errors
  template <source<Style> In, target_for<In, Style> Out>
  completion all_to_all(In&& in, Out&& out, const call_info& info = {}) const {
    return this->launch(detail::args_for(operation::all_to_all, in, out), info);
  }

  /// `all_to_all` with parts of any length.
  /// @param in The parts to send, in rank order.
  /// @param in_sizes How many elements go to each rank.
  /// @param out The parts received, in rank order. It must be apart from `in`.
  /// @param out_sizes How many elements come from each rank.
  /// @label_param
  /// @must_agree element type, memory, rank s's `in_sizes[r]` and rank r's `out_sizes[s]`, label.
  /// @length_error @call_errors
  template <source<Style> In, target_for<In, Style> Out>
  completion all_to_all_v(In&& in, counts in_sizes, Out&& out, counts out_sizes,
                          const call_info& info = {}) const {
    return this->launch(
        with_counts(detail::args_for(operation::all_to_all, in, out), in_sizes, out_sizes), info);
  }

  /// Gives rank r the combination of the `data` of ranks 0 to r.
  /// @param data This rank's terms, and then the result.
  /// @scan_op_param @label_param
  /// @must_agree element type, count, memory, `op`, label.
  /// @op_error @call_errors
  template <target<Style> Data, scan_operator_for<element_of<Data>> Op>
  completion scan(Data&& data, const Op& op, const call_info& info = {}) const {
    return scan(data, data, op, info);
  }

  /// Gives rank r's `out` the combination of the `in` of ranks 0 to r.
  /// @param in This rank's terms.
  /// @param out As long as `in`, and it may be `in`.
  /// @scan_op_param @label_param
  /// @must_agree element type, count, memory, `op`, label.
  /// @length_error @op_error @call_errors
  template <source<Style> In, target_for<In, Style> Out, scan_operator_for<element_of<In>> Op>
  completion scan(In&& in, Out&& out, const Op& op, const call_info& info = {}) const {
    return this->launch(detail::reducing_args_for(operation::scan, in, out, op), info);
  }

  /// Gives rank r the combination of the `data` of the ranks before it. Rank 0 gets the identity of
  /// a built-in operator; under a `user_op` its output is left as it is.
  /// @param data This rank's terms, and then the result.
  /// @scan_op_param @label_param
  /// @must_agree element type, count, memory, `op`, label.
  /// @op_error @call_errors
  template <target<Style> Data, scan_operator_for<element_of<Data>> Op>
  completion exclusive_scan(Data&& data, const Op& op, const call_info& info = {}) const {
    return exclusive_scan(data, data, op, info);
  }

  /// `exclusive_scan` from `in` to `out`.
  /// @param in This rank's terms.
  /// @param out As long as `in`, and it may be `in`.
  /// @scan_op_param @label_param
  /// @must_agree element type, count, memory, `op`, label.
  /// @length_error @op_error @call_errors
  template <source<Style> In, target_for<In, Style> Out, scan_operator_for<element_of<In>> Op>
  completion exclusive_scan(In&& in, Out&& out, const Op& op, const call_info& info = {}) const {
    return this->launch(detail::reducing_args_for(operation::exclusive_scan, in, out, op), info);
  }

  // Misuses: the error for each quotes the rule that it breaks.
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void broadcast(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void reduce(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void all_reduce(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void all_gather(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void all_gather_v(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void reduce_scatter(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void reduce_scatter_v(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void gather(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void gather_v(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void scatter(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void scatter_v(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void all_to_all(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void scan(Args&&...) const = delete;
  template <class... Args, rule Rule = misuse::in_buffers<Style, Args...>::first>
  void exclusive_scan(Args&&...) const = delete;
  template <class In, class Out, rule Rule = misuse::in_buffers<Style, In, Out>::first>
  void all_to_all_v(In&&, counts, Out&&, ...) const = delete;
};

} // namespace actors::detail
