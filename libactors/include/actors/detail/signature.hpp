#pragma once

// A type's signature spells out its structure, as in `map<string, visit{i64, string}>`. Ranks
// compare its hash, and reports show its text.

#include "actors/detail/structure.hpp"

namespace actors::detail {

struct signature_writer {
  constexpr void add(std::string_view text) {
    for (char letter : text) {
      if (letters != nullptr)
        letters[length] = letter;
      ++length;
      hash = mix(hash, static_cast<unsigned char>(letter));
    }
  }

  constexpr void add_number(std::size_t number) {
    if (number >= 10)
      add_number(number / 10);
    add(std::string_view{"0123456789"}.substr(number % 10, 1));
  }

  /// Null while the length is being measured.
  char* letters = nullptr;
  std::size_t length = 0;
  std::uint64_t hash = 0;
  bool can_travel = true;
  /// How many of the types around the current one are copied as bytes.
  int copied_around = 0;
};

/// Such as `map` for a `std::map<int, int>`.
template <class T>
constexpr std::string_view template_name_of() {
  std::string_view name = name_of<T>().substr(0, name_of<T>().find('<'));
  return name.substr(name.rfind(':') + 1);
}

/// `Enclosing` are the program's own types around `T`, at which a recursive type ends.
template <class T, class... Enclosing>
constexpr void write_signature(signature_writer& out);

template <class... Enclosing, class... Parts>
constexpr void write_parts(signature_writer& out, part_list<Parts...>) {
  [[maybe_unused]] std::size_t written = 0;
  ((out.add(written++ == 0 ? "" : ", "), write_signature<Parts, Enclosing...>(out)), ...);
}

/// The form of `T`, except that an aggregate whose fields cannot travel may have a foreign codec.
template <class T, class... Enclosing>
constexpr form choose_form() {
  if constexpr (structure_of<T>::how == form::aggregate && has_foreign_codec<T>) {
    signature_writer trial;
    write_parts<T, Enclosing...>(trial, typename structure_of<T>::parts{});
    return trial.can_travel ? form::aggregate : form::foreign;
  } else {
    return structure_of<T>::how;
  }
}

template <class T>
inline constexpr form form_of = choose_form<T>();

template <class T, class... Enclosing>
constexpr void write_fields(signature_writer& out) {
  out.add("{");
  write_parts<T, Enclosing...>(out, typename structure_of<T>::parts{});
  out.add("}");
}

template <class T>
constexpr void write_element(signature_writer& out) {
  constexpr element_type type = type_of<T>;
  ++out.copied_around;
  if constexpr (type.is_located) {
    out.add("located");
    write_fields<T>(out);
  } else if constexpr (type.kind != element_kind::opaque) {
    out.add(facts_of(type.kind).name);
  } else {
    out.add(type.name);
    if constexpr (plain_aggregate<T>)
      write_fields<T>(out);
    out.add(" (");
    out.add_number(sizeof(T));
    out.add(" B)");
  }
  --out.copied_around;
}

template <class T, class... Enclosing>
constexpr void write_signature(signature_writer& out) {
  using parts = typename structure_of<T>::parts;
  constexpr form how = structure_of<T>::how;
  if constexpr (how == form::none || !(element<T> || std::is_default_constructible_v<T>)) {
    out.can_travel = false;
  } else if constexpr (how == form::bytes) {
    write_element<T>(out);
  } else if constexpr (how == form::foreign || (std::is_same_v<T, Enclosing> || ...)) {
    out.add(name_of<T>());
  } else if constexpr (how == form::listed || how == form::aggregate) {
    // A copy of the bytes around it would take along what its `actors_fields` leaves out.
    out.can_travel = out.can_travel && out.copied_around == 0;
    out.add(name_of<T>());
    if constexpr (choose_form<T, Enclosing...>() != form::foreign)
      write_fields<T, Enclosing...>(out);
  } else if constexpr (how == form::array) {
    out.add("array<");
    write_parts<Enclosing...>(out, parts{});
    out.add(", ");
    out.add_number(standard_type<T>::length);
    out.add(">");
  } else if constexpr (std::is_same_v<parts, part_list<char>> &&
                       template_name_of<T>() == "basic_string") {
    out.add("string");
  } else {
    out.add(template_name_of<T>());
    out.add("<");
    write_parts<Enclosing...>(out, parts{});
    out.add(">");
  }
}

/// All of the signature of `T` but its text.
template <class T>
inline constexpr signature_writer signature_of = [] {
  signature_writer out{.copied_around = bytewise<T> ? 1 : 0};
  write_signature<T>(out);
  return out;
}();

template <class T>
inline constexpr auto signature_letters = [] {
  std::array<char, signature_of<T>.length> letters{};
  signature_writer out{.letters = letters.data()};
  write_signature<T>(out);
  return letters;
}();

template <class T>
inline constexpr std::string_view signature_text{signature_letters<T>.data(),
                                                 signature_letters<T>.size()};

} // namespace actors::detail
