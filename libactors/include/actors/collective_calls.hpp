#pragma once

#include "actors/detail/caller.hpp"
#include "actors/detail/misuse.hpp"

namespace actors::detail {

/// The collectives on the caller's own buffers, as `communicator` and its `async()` offer them.
///
/// In every call the operation, the element type, the count and the label must agree between
/// ranks, and so must `op` and `root` where there is one. No buffer is written unless they do.
/// Reductions fold in rank order, so every rank gets the same bits. `in` and `out` may be the same
/// buffer where they are equally long, except in `all_to_all`.
///
/// A buffer may also be a `device_span` or a `buffer::as`. Whether it is in device memory must
/// agree too, and reductions there are NCCL's.
template <call_style Style>
class collective_calls : public caller<Style> {
  using completion = typename caller<Style>::completion;

public:
  /// Completes once every rank has called it.
  completion barrier(const call_info& info = {}) const { return this->launch({}, info); }

  /// Copies the root's `data` to every rank's.
  template <target<Style> Data>
  completion broadcast(Data&& data, int root, const call_info& info = {}) const {
    return broadcast(data, data, root, info);
  }

  /// Copies the root's `in` to every rank's `out`. `in` is ignored off the root.
  template <source<Style> In, target_for<In, Style> Out>
  completion broadcast(In&& in, Out&& out, int root, const call_info& info = {}) const {
    return this->launch(args_for(operation::broadcast, in, out, root), info);
  }

  /// Combines all ranks' `data` into the root's. It is unchanged off the root.
  template <target<Style> Data, operator_for<element_of<Data>> Op>
  completion reduce(Data&& data, const Op& op, int root, const call_info& info = {}) const {
    return reduce(data, data, op, root, info);
  }

  /// Combines all ranks' `in` into the root's `out`, which is ignored off the root.
  template <source<Style> In, target_for<In, Style> Out, operator_for<element_of<In>> Op>
  completion reduce(In&& in, Out&& out, const Op& op, int root, const call_info& info = {}) const {
    return this->launch(reducing_args_for(operation::reduce, in, out, op, root), info);
  }

  /// Combines `data` across all ranks, in place.
  template <target<Style> Data, operator_for<element_of<Data>> Op>
  completion all_reduce(Data&& data, const Op& op, const call_info& info = {}) const {
    return all_reduce(data, data, op, info);
  }

  template <source<Style> In, target_for<In, Style> Out, operator_for<element_of<In>> Op>
  completion all_reduce(In&& in, Out&& out, const Op& op, const call_info& info = {}) const {
    return this->launch(reducing_args_for(operation::all_reduce, in, out, op), info);
  }

  /// Joins all ranks' `in`, in rank order, in every `out`. `in` may be this rank's part of `out`.
  template <source<Style> In, target_for<In, Style> Out>
  completion all_gather(In&& in, Out&& out, const call_info& info = {}) const {
    return this->launch(args_for(operation::all_gather, in, out), info);
  }

  /// `all_gather` where rank r gives `sizes[r]` elements. Must agree: `sizes`.
  template <source<Style> In, target_for<In, Style> Out>
  completion all_gather_v(In&& in, Out&& out, counts sizes, const call_info& info = {}) const {
    return this->launch(with_counts(args_for(operation::all_gather, in, out), {}, sizes), info);
  }

  /// Combines all ranks' `in`, and leaves the r-th part of the result in rank r's `out`, which may
  /// be that part of its `in`.
  template <source<Style> In, target_for<In, Style> Out, operator_for<element_of<In>> Op>
  completion reduce_scatter(In&& in, Out&& out, const Op& op, const call_info& info = {}) const {
    return this->launch(reducing_args_for(operation::reduce_scatter, in, out, op), info);
  }

  /// `reduce_scatter` where rank r gets `sizes[r]` elements. Must agree: `sizes`.
  template <source<Style> In, target_for<In, Style> Out, operator_for<element_of<In>> Op>
  completion reduce_scatter_v(In&& in, Out&& out, counts sizes, const Op& op,
                              const call_info& info = {}) const {
    return this->launch(
        with_counts(reducing_args_for(operation::reduce_scatter, in, out, op), sizes, {}), info);
  }

  /// Joins all ranks' `in` in the root's `out`, which is ignored off the root. The root's `in` may
  /// be its part of `out`.
  template <source<Style> In, target_for<In, Style> Out>
  completion gather(In&& in, Out&& out, int root, const call_info& info = {}) const {
    return this->launch(args_for(operation::gather, in, out, root), info);
  }

  /// `gather` where rank r gives the root's `sizes[r]` elements. `sizes` is ignored off the root.
  template <source<Style> In, target_for<In, Style> Out>
  completion gather_v(In&& in, Out&& out, counts sizes, int root,
                      const call_info& info = {}) const {
    return this->launch(with_counts(args_for(operation::gather, in, out, root), {}, sizes), info);
  }

  /// Copies the r-th part of the root's `in` to rank r's `out`. `in` is ignored off the root. The
  /// root's `out` may be its part of `in`.
  template <source<Style> In, target_for<In, Style> Out>
  completion scatter(In&& in, Out&& out, int root, const call_info& info = {}) const {
    return this->launch(args_for(operation::scatter, in, out, root), info);
  }

  /// `scatter` where rank r gets the root's `sizes[r]` elements. `sizes` is ignored off the root.
  template <source<Style> In, target_for<In, Style> Out>
  completion scatter_v(In&& in, Out&& out, counts sizes, int root,
                       const call_info& info = {}) const {
    return this->launch(with_counts(args_for(operation::scatter, in, out, root), sizes, {}), info);
  }

  /// Copies the r-th part of rank s's `in` to the s-th part of rank r's `out`.
  template <source<Style> In, target_for<In, Style> Out>
  completion all_to_all(In&& in, Out&& out, const call_info& info = {}) const {
    return this->launch(args_for(operation::all_to_all, in, out), info);
  }

  /// `all_to_all` with parts of any length. Must agree: rank s's `in_sizes[r]` and rank r's
  /// `out_sizes[s]`.
  template <source<Style> In, target_for<In, Style> Out>
  completion all_to_all_v(In&& in, counts in_sizes, Out&& out, counts out_sizes,
                          const call_info& info = {}) const {
    return this->launch(with_counts(args_for(operation::all_to_all, in, out), in_sizes, out_sizes),
                        info);
  }

  /// Gives rank r the combination of the `data` of ranks 0 to r.
  template <target<Style> Data, scan_operator_for<element_of<Data>> Op>
  completion scan(Data&& data, const Op& op, const call_info& info = {}) const {
    return scan(data, data, op, info);
  }

  template <source<Style> In, target_for<In, Style> Out, scan_operator_for<element_of<In>> Op>
  completion scan(In&& in, Out&& out, const Op& op, const call_info& info = {}) const {
    return this->launch(reducing_args_for(operation::scan, in, out, op), info);
  }

  /// Gives rank r the combination of the `data` of the ranks before it. Rank 0 gets the identity of
  /// a built-in operator; under a `user_op` its output is left as it is.
  template <target<Style> Data, scan_operator_for<element_of<Data>> Op>
  completion exclusive_scan(Data&& data, const Op& op, const call_info& info = {}) const {
    return exclusive_scan(data, data, op, info);
  }

  template <source<Style> In, target_for<In, Style> Out, scan_operator_for<element_of<In>> Op>
  completion exclusive_scan(In&& in, Out&& out, const Op& op, const call_info& info = {}) const {
    return this->launch(reducing_args_for(operation::exclusive_scan, in, out, op), info);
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
