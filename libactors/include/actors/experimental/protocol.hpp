#pragma once

// Declared protocols. Like all of `actors::experimental`, this may change in any release.

#include "actors/detail/script.hpp"

#include <algorithm>
#include <source_location>
#include <string_view>

namespace actors::experimental {

/// The operation of a step: `collective::barrier`, `broadcast`, `reduce`, `all_reduce`,
/// `all_gather`, `reduce_scatter`, `gather`, `scatter`, `all_to_all`, `scan`, `exclusive_scan` or
/// `exchange`.
using collective = detail::operation;

/// A label as a template argument.
template <std::size_t Size>
struct label {
  /// Copies a label.
  /// @param literal A string literal.
  constexpr label(const char (&literal)[Size]) { // NOLINT(modernize-avoid-c-arrays)
    std::copy_n(literal, Size, letters.begin());
  }

  /// The label.
  constexpr std::string_view text() const { return {letters.data(), Size - 1}; }

  /// @private
  std::array<char, Size> letters{};
};

/// One collective, with its label and, unless it is a barrier, its element type.
template <label Label, collective What, class Element = void>
  requires(What <= collective::exchange && (What == collective::barrier) == std::is_void_v<Element>)
struct step {
  /// Whether this holds a step with that label, operation and element type.
  /// @private
  template <label Wanted, collective Call, class Given>
  static constexpr bool has() {
    if constexpr (std::is_void_v<Element> || std::is_void_v<Given>)
      return Wanted.text() == Label.text() && Call == What;
    else
      return Wanted.text() == Label.text() && Call == What &&
             detail::type_of<Given>.id == detail::type_of<Element>.id;
  }

  /// @private
  static void write(detail::script& lines) {
    lines.push_back({.call = What, .label = Label.text()});
    if constexpr (!std::is_void_v<Element>)
      lines.back().type = &detail::type_of<Element>;
  }
};

/// `Parts` one after the other. Each is a `step`, `protocol`, `repeat`, `times` or `maybe`.
template <class... Parts>
struct protocol {
  /// @private
  template <label Wanted, collective Call, class Given>
  static constexpr bool has() {
    return (Parts::template has<Wanted, Call, Given>() || ...);
  }

  /// @private
  static void write(detail::script& lines) { (Parts::write(lines), ...); }
};

/// `Parts` once or not at all.
template <class... Parts>
struct maybe : protocol<Parts...> {
  /// @private
  static void write(detail::script& lines) {
    std::size_t fork = lines.size();
    lines.push_back({.what = detail::script_line::fork});
    protocol<Parts...>::write(lines);
    lines[fork].target = lines.size();
  }
};

/// `Parts` any number of times, or not at all.
template <class... Parts>
struct repeat : protocol<Parts...> {
  /// @private
  static void write(detail::script& lines) {
    std::size_t fork = lines.size();
    maybe<Parts...>::write(lines);
    lines.push_back({.what = detail::script_line::jump, .target = fork});
    lines[fork].target = lines.size();
  }
};

/// `Parts` exactly `Count` times.
template <std::size_t Count, class... Parts>
struct times : protocol<Parts...> {
  /// @private
  static void write(detail::script& lines) {
    for (std::size_t round = 0; round < Count; ++round)
      protocol<Parts...>::write(lines);
  }
};

/// The steps of `Protocol` on a blocking or non-blocking communicator. Each function makes the call
/// of its name with the label given as a template argument, and compiles only if the protocol has
/// that step with that element type.
template <class Protocol, class Communicator>
class typed_steps {
  using site = std::source_location;

  template <label Label, collective What, class Data>
  static constexpr bool allows = Protocol::template has<Label, What, element_of<Data>>();

public:
  /// Offers the steps, without checking their order: `following` does that.
  /// @param ranks The communicator to make the calls on.
  explicit typed_steps(Communicator ranks) : ranks_(std::move(ranks)) {}

  /// `communicator::barrier` as a step.
  /// @step_contract
  template <label Label>
    requires(Protocol::template has<Label, collective::barrier, void>())
  auto barrier(site at = site::current()) const {
    return ranks_.barrier({Label.text(), at});
  }

  /// `communicator::broadcast` as a step.
  /// @param data,root As in that call.
  /// @step_contract
  template <label Label, class Data>
    requires allows<Label, collective::broadcast, Data>
  auto broadcast(Data&& data, int root, site at = site::current()) const {
    return ranks_.broadcast(std::forward<Data>(data), root, {Label.text(), at});
  }

  /// `communicator::reduce` as a step.
  /// @param data,op,root As in that call.
  /// @step_contract
  template <label Label, class Data, class Op>
    requires allows<Label, collective::reduce, Data>
  auto reduce(Data&& data, const Op& op, int root, site at = site::current()) const {
    return ranks_.reduce(std::forward<Data>(data), op, root, {Label.text(), at});
  }

  /// `communicator::all_reduce` as a step.
  /// @param data,op As in that call.
  /// @step_contract
  template <label Label, class Data, class Op>
    requires allows<Label, collective::all_reduce, Data>
  auto all_reduce(Data&& data, const Op& op, site at = site::current()) const {
    return ranks_.all_reduce(std::forward<Data>(data), op, {Label.text(), at});
  }

  /// `communicator::all_reduce_value` as a step.
  /// @param value,op As in that call.
  /// @step_contract
  template <label Label, class T, class Op>
    requires(Protocol::template has<Label, collective::all_reduce, T>())
  auto all_reduce_value(T value, const Op& op, site at = site::current()) const {
    return ranks_.all_reduce_value(value, op, {Label.text(), at});
  }

  /// `communicator::all_gather` as a step.
  /// @param in,out As in that call.
  /// @step_contract
  template <label Label, class In, class Out>
    requires allows<Label, collective::all_gather, In>
  auto all_gather(In&& in, Out&& out, site at = site::current()) const {
    return ranks_.all_gather(std::forward<In>(in), std::forward<Out>(out), {Label.text(), at});
  }

  /// `communicator::reduce_scatter` as a step.
  /// @param in,out,op As in that call.
  /// @step_contract
  template <label Label, class In, class Out, class Op>
    requires allows<Label, collective::reduce_scatter, In>
  auto reduce_scatter(In&& in, Out&& out, const Op& op, site at = site::current()) const {
    return ranks_.reduce_scatter(std::forward<In>(in), std::forward<Out>(out), op,
                                 {Label.text(), at});
  }

  /// `communicator::gather` as a step.
  /// @param in,out,root As in that call.
  /// @step_contract
  template <label Label, class In, class Out>
    requires allows<Label, collective::gather, In>
  auto gather(In&& in, Out&& out, int root, site at = site::current()) const {
    return ranks_.gather(std::forward<In>(in), std::forward<Out>(out), root, {Label.text(), at});
  }

  /// `communicator::scatter` as a step.
  /// @param in,out,root As in that call.
  /// @step_contract
  template <label Label, class In, class Out>
    requires allows<Label, collective::scatter, In>
  auto scatter(In&& in, Out&& out, int root, site at = site::current()) const {
    return ranks_.scatter(std::forward<In>(in), std::forward<Out>(out), root, {Label.text(), at});
  }

  /// `communicator::all_to_all` as a step.
  /// @param in,out As in that call.
  /// @step_contract
  template <label Label, class In, class Out>
    requires allows<Label, collective::all_to_all, In>
  auto all_to_all(In&& in, Out&& out, site at = site::current()) const {
    return ranks_.all_to_all(std::forward<In>(in), std::forward<Out>(out), {Label.text(), at});
  }

  /// `communicator::scan` as a step.
  /// @param data,op As in that call.
  /// @step_contract
  template <label Label, class Data, class Op>
    requires allows<Label, collective::scan, Data>
  auto scan(Data&& data, const Op& op, site at = site::current()) const {
    return ranks_.scan(std::forward<Data>(data), op, {Label.text(), at});
  }

  /// `communicator::exclusive_scan` as a step.
  /// @param data,op As in that call.
  /// @step_contract
  template <label Label, class Data, class Op>
    requires allows<Label, collective::exclusive_scan, Data>
  auto exclusive_scan(Data&& data, const Op& op, site at = site::current()) const {
    return ranks_.exclusive_scan(std::forward<Data>(data), op, {Label.text(), at});
  }

  /// `communicator::exchange` as a step.
  /// @param parcels As in that call.
  /// @step_contract
  template <label Label, parcel Parcel>
    requires allows<Label, collective::exchange, Parcel>
  auto exchange(std::vector<Parcel> parcels, site at = site::current()) const {
    return ranks_.exchange(std::move(parcels), {Label.text(), at});
  }

protected:
  Communicator ranks_;
};

/// While this lives, every collective of this rank on the communicator must be the next step of
/// `Protocol`, whether it is made through this or not. A rank that makes another, or returns before
/// the protocol may end, is the suspect of a verdict, whatever the other ranks do.
template <class Protocol>
class [[nodiscard]] following : public typed_steps<Protocol, communicator> {
public:
  /// Starts to follow the protocol. It is not a collective call.
  /// @param ranks The communicator whose collectives are checked.
  /// @no_ranks_error
  explicit following(const communicator& ranks) : typed_steps<Protocol, communicator>(ranks) {
    detail::script lines;
    Protocol::write(lines);
    detail::start_following(ranks, std::move(lines));
  }

  following(const following&) = delete;
  following& operator=(const following&) = delete;
  ~following() { detail::stop_following(this->ranks_); }

  /// The same steps, returning at once with a `request` or `result`.
  auto async() const { return typed_steps<Protocol, async_communicator>{this->ranks_.async()}; }
};

} // namespace actors::experimental
