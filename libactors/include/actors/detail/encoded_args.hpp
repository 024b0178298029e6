#pragma once

// A structured value goes through the compiled core as a parcel of bytes, with its own type.

#include "actors/detail/call_args.hpp"
#include "actors/structured.hpp"

#include <exception>
#include <vector>

namespace actors::detail {

template <class T>
concept bytewise_parcel = parcel<T> && !lists_fields<T> && bytewise<element_of<T>>;

/// A value that needs no encoding.
template <class T>
concept plain_value = bytewise<T> || bytewise_parcel<T>;

/// What the collectives on values carry. They do not look inside an element.
template <class T>
concept collective_value = plain_value<T> || structured<T>;

template <class T>
concept sent_value = structured<T> || (bytewise_parcel<T> && structured<element_of<T>>);

template <class T>
concept received_value = bytewise_parcel<T> || structured<T>;

using encoding = std::vector<std::byte>;

template <class T>
encoding encoding_of(const T& value) {
  encoding bytes;
  detail::encode(bytes, value);
  return bytes;
}

template <class T>
std::vector<encoding> encode_each(const std::vector<T>& values) {
  std::vector<encoding> all;
  all.reserve(values.size());
  for (const auto& each : values)
    all.push_back(detail::encoding_of<T>(each));
  return all;
}

/// While an exception unwinds, a call that a verdict has ended returns without its bytes.
template <class T>
T decode_result(const encoding& bytes) {
  return bytes.empty() && std::uncaught_exceptions() > 0 ? blank<T>() : detail::decode<T>(bytes);
}

/// Frees each encoding once it is read.
template <class T>
std::vector<T> decode_each(std::vector<encoding> all) {
  std::vector<T> values;
  values.reserve(all.size());
  for (encoding& each : all)
    values.push_back(detail::decode_result<T>(std::exchange(each, {})));
  return values;
}

/// `parcel_args_for` parcels that each encode one `T`.
template <class T>
call_args encoded_args_for(operation what, std::span<const std::byte> in,
                           std::span<encoding> parcels, int peer = 0) {
  call_args args = detail::parcel_args_for(what, in, parcels.data(), parcels.size(), peer);
  args.type = &encoded_type_of<T>;
  return args;
}

} // namespace actors::detail
